#include "api/selector.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace nsctl::fake {
namespace {

bool IsLabelCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
}

bool IsLabelValue(const std::string& value) {
  return value.empty() ||
         (value.size() <= 63 && absl::ascii_isalnum(value.front()) &&
          absl::ascii_isalnum(value.back()) && value.find('/') == std::string::npos &&
          std::ranges::all_of(value, IsLabelCharacter));
}

const std::string* FieldOf(const Object& object, std::string_view key) {
  if (key == "metadata.name") return &object.name;
  if (key == "metadata.namespace") return &object.ns;
  if (key == "reason") return &object.content->reason;
  return key == "status.phase" ? &object.content->phase : &object.content->node_name;
}

bool HasField(const Type& type, std::string_view key) {
  if (key == "metadata.name") return true;
  if (key == "metadata.namespace") return type.namespaced;
  if (key == "status.phase") return type.Is("pods") || type.Is("namespaces");
  if (key == "reason") return type.Is("events");
  return key == "spec.nodeName" && type.Is("pods");
}

}  // namespace

bool Selector::Term::Accepts(const std::string* value) const {
  const bool found =
      value != nullptr && (values.empty() || std::ranges::binary_search(values, *value));
  return found != negated;
}

Selector::Term Selector::ParseTerm(const std::string& text) {
  const auto malformed = [&] { return BadRequest("unable to parse requirement " + Quoted(text)); };
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  Term term;
  term.negated = absl::ConsumePrefix(&rest, "!");
  term.key.assign(rest.begin(), std::find_if_not(rest.begin(), rest.end(), IsLabelCharacter));
  rest = absl::StripAsciiWhitespace(rest.substr(term.key.size()));
  if (term.key.empty() || (term.negated && !rest.empty())) throw malformed();
  if (rest.empty()) return term;

  term.negated = absl::StartsWith(rest, "!=") || absl::StartsWith(rest, "notin");
  if (absl::ConsumePrefix(&rest, "notin") || absl::ConsumePrefix(&rest, "in")) {
    rest = absl::StripAsciiWhitespace(rest);
    if (!absl::ConsumePrefix(&rest, "(") || !absl::ConsumeSuffix(&rest, ")")) throw malformed();
  } else if (!absl::ConsumePrefix(&rest, "!=") && !absl::ConsumePrefix(&rest, "==") &&
             !absl::ConsumePrefix(&rest, "=")) {
    throw malformed();
  }
  for (const absl::string_view value : absl::StrSplit(rest, ',')) {
    term.values.emplace_back(absl::StripAsciiWhitespace(value));
    if (term.values.back().find_first_of("=!() ") != std::string::npos) throw malformed();
  }
  std::ranges::sort(term.values);
  term.values.erase(std::unique(term.values.begin(), term.values.end()), term.values.end());
  return term;
}

std::vector<Selector::Term> Selector::ParseTerms(const std::string& text) {
  std::vector<Term> terms;
  if (text.empty()) return terms;
  std::string term;
  bool in_set = false;
  for (const char c : text) {
    if (c == '(' || c == ')') in_set = c == '(';
    if (c == ',' && !in_set) {
      terms.push_back(ParseTerm(std::exchange(term, {})));
    } else {
      term += c;
    }
  }
  terms.push_back(ParseTerm(term));
  return terms;
}

Selector::Selector(const Type& type, const ApiRequest& request)
    : ns_(request.ns),
      labels_(ParseTerms(request.Query("labelSelector"))),
      fields_(ParseTerms(request.Query("fieldSelector"))) {
  if (!ns_.empty()) range_.prefix = KeyOf(ns_, "");
  for (const Term& term : fields_) {
    if (!HasField(type, term.key) || term.values.size() != 1) {
      throw BadRequest("field label not supported: " + term.key);
    }
    if (term.negated) continue;
    if (term.key == "metadata.name" && (!type.namespaced || !ns_.empty())) {
      range_.prefix = KeyOf(ns_, term.values.front());
    } else if (type.Is("namespaces") && term.values.front() == "Terminating") {
      range_.only_terminating = true;
    }
  }
  for (const Term& term : labels_) {
    if (!std::ranges::all_of(term.values, IsLabelValue)) {
      throw BadRequest("unable to parse requirement: invalid label value for " + Quoted(term.key));
    }
    if (type.Is("namespaces") && term.key == kNameLabel && !term.negated) names_ = term.values;
  }
}

void Selector::Scan(const Collection& collection, const std::string& from, std::uint64_t revision,
                    const std::function<bool(const ObjectPtr&)>& visit) const {
  Collection::Range range = range_;
  range.from = from;
  if (names_.empty()) return collection.Scan(range, revision, visit);
  bool wants_more = true;
  for (auto name = names_.begin(); wants_more && name != names_.end(); ++name) {
    range.prefix = KeyOf("", *name);
    collection.Scan(range, revision, [&](const ObjectPtr& first) {
      if (first->name == *name) wants_more = visit(first);
      return false;
    });
  }
}

bool Selector::Matches(const Object& object) const {
  if (!ns_.empty() && object.ns != ns_) return false;
  for (const Term& term : fields_) {
    if (!term.Accepts(FieldOf(object, term.key))) return false;
  }
  const auto& labels = object.content->labels;
  return std::all_of(labels_.begin(), labels_.end(), [&](const Term& term) {
    const auto label = labels.find(term.key);
    return term.Accepts(label != labels.end() ? &label->second : nullptr);
  });
}

}  // namespace nsctl::fake
