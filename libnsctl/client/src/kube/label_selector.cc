#include "kube/label_selector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::kube {
namespace {

constexpr std::string_view kSelectorSpace = " \t\r\n";
// What ends a word: white space or a symbol.
constexpr std::string_view kSelectorBreaks = " \t\r\n=!(),<>";

std::string Excerpt(std::string_view token) {
  return "\"" + text::Printable(text::Abbreviate(token, 100)) + "\"";
}

bool IsAlphanumericBut(std::string_view text, std::string_view allowed_inside) {
  return !text.empty() && absl::ascii_isalnum(text.front()) && absl::ascii_isalnum(text.back()) &&
         std::ranges::all_of(text, [&](char c) {
           return absl::ascii_isalnum(c) || allowed_inside.find(c) != std::string_view::npos;
         });
}

bool IsLabelName(std::string_view text) {
  return text.size() <= 63 && IsAlphanumericBut(text, "-_.");
}

bool IsLabelKey(std::string_view key) {
  const std::size_t slash = key.find('/');
  if (slash == std::string_view::npos) return IsLabelName(key);
  const std::string domain(key.substr(0, slash));
  const std::vector<std::string> parts = absl::StrSplit(domain, '.');
  return domain.size() <= 253 && std::ranges::none_of(domain, absl::ascii_isupper) &&
         std::ranges::all_of(parts, [](auto& part) { return IsAlphanumericBut(part, "-"); }) &&
         IsLabelName(key.substr(slash + 1));
}

std::optional<std::int64_t> LabelAsInteger(const std::string& value) {
  std::int64_t number = 0;
  return absl::SimpleAtoi(value, &number) ? std::optional(number) : std::nullopt;
}

}  // namespace

// Only the first error counts, so the steps need not check for one.
class LabelSelector::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) { Take(); }

  absl::StatusOr<LabelSelector> Run() {
    LabelSelector selector;
    if (next_.empty()) return selector;
    do {
      selector.requirements_.push_back(TakeRequirement());
    } while (error_.ok() && TakeIf(","));
    if (!next_.empty()) Expected("\",\" or the end");
    if (!error_.ok()) return error_;
    return selector;
  }

 private:
  // Returns the next token and finds the one after it. The end is an empty token.
  std::string_view Take() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSelectorSpace), rest_.size()));
    std::size_t size = rest_.find_first_of(kSelectorBreaks);
    if (size == 0) size = rest_.starts_with("==") || rest_.starts_with("!=") ? 2 : 1;
    const std::string_view token = std::exchange(next_, rest_.substr(0, size));
    rest_.remove_prefix(next_.size());
    return token;
  }

  bool TakeIf(std::string_view token) {
    if (next_ != token) return false;
    Take();
    return true;
  }

  bool AtWord() const {
    return !next_.empty() && kSelectorBreaks.find(next_[0]) == std::string_view::npos;
  }

  void Fail(const std::string& cause) { error_.Update(absl::InvalidArgumentError(cause)); }

  void Expected(std::string_view what) {
    Fail(
        fmt::format("expected {}, but found {}", what, next_.empty() ? "the end" : Excerpt(next_)));
  }

  std::string TakeKey() {
    if (!AtWord()) Expected("a label key");
    if (!IsLabelKey(next_)) {
      Fail(Excerpt(next_) +
           " is not a label key: that is an optional lower-case domain and \"/\", then 1 to 63 "
           "letters, digits and \"-_.\", with a letter or digit at each end");
    }
    return std::string(Take());
  }

  std::string TakeValue() {
    if (!AtWord()) return "";
    if (!IsLabelName(next_)) {
      Fail(Excerpt(next_) +
           " is not a label value: that is at most 63 letters, digits and \"-_.\", with a letter "
           "or digit at each end");
    }
    return std::string(Take());
  }

  std::vector<std::string> TakeSet() {
    if (!TakeIf("(")) Expected("\"(\"");
    std::vector<std::string> values;
    do {
      values.push_back(TakeValue());
    } while (TakeIf(","));
    if (!TakeIf(")")) Expected("\",\" or \")\"");
    return values;
  }

  std::string TakeInteger() {
    if (!LabelAsInteger(std::string(next_))) Expected("a 64-bit integer");
    return TakeValue();
  }

  Requirement TakeRequirement() {
    using enum Operator;
    if (TakeIf("!")) return {TakeKey(), kDoesNotExist};
    const std::string key = TakeKey();
    if (TakeIf("=") || TakeIf("==")) return {key, kIn, {TakeValue()}};
    if (TakeIf("!=")) return {key, kNotIn, {TakeValue()}};
    if (TakeIf("in")) return {key, kIn, TakeSet()};
    if (TakeIf("notin")) return {key, kNotIn, TakeSet()};
    if (TakeIf(">")) return {key, kGreaterThan, {TakeInteger()}};
    if (TakeIf("<")) return {key, kLessThan, {TakeInteger()}};
    if (!next_.empty() && next_ != ",") Expected("=, ==, !=, in, notin, > or <");
    return {key, kExists};
  }

  std::string_view rest_;
  std::string_view next_;
  absl::Status error_;
};

absl::StatusOr<LabelSelector> LabelSelector::Parse(std::string_view text) {
  return Parser(text).Run();
}

bool LabelSelector::Requirement::Matches(const Labels& labels) const {
  using enum Operator;
  const auto label = labels.find(key);
  if (label == labels.end()) return op == kDoesNotExist || op == kNotIn;
  if (op == kExists || op == kDoesNotExist) return op == kExists;
  if (op == kIn || op == kNotIn) {
    return (std::ranges::find(values, label->second) != values.end()) == (op == kIn);
  }
  const auto number = LabelAsInteger(label->second);
  const auto bound = LabelAsInteger(values.front());
  return number && (op == kGreaterThan ? number > bound : number < bound);
}

absl::Status LabelSelector::RefuseEmptyValues(bool only_negated) const {
  for (const Requirement& requirement : requirements_) {
    if (only_negated && requirement.op != Operator::kNotIn) continue;
    if (std::ranges::count(requirement.values, "") == 0) continue;
    return absl::InvalidArgumentError(fmt::format(
        "label \"{0}\" is compared with an empty value; is a variable unset? To ask whether it is "
        "there, write {0} or !{0}",
        requirement.key));
  }
  return absl::OkStatus();
}

bool LabelSelector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements_,
                             [&](const Requirement& r) { return r.Matches(labels); });
}

}  // namespace nsctl::kube
