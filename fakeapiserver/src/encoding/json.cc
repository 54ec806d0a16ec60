#include "encoding/json.h"

#include "absl/time/time.h"
#include "encoding/api_error.h"

namespace nsctl::fake {

const json::value& At(const json::object& document, std::string_view path) {
  static const json::value kNull;
  const std::size_t dot = path.find('.');
  const json::value* field = document.if_contains(path.substr(0, dot));
  if (field == nullptr) return kNull;
  if (dot == std::string_view::npos) return *field;
  return field->is_object() ? At(field->get_object(), path.substr(dot + 1)) : kNull;
}

std::string TextAt(const json::object& document, std::string_view path) {
  const json::string* text = At(document, path).if_string();
  return text != nullptr ? std::string(*text) : std::string();
}

std::optional<std::int64_t> NumberAt(const json::object& document, std::string_view path) {
  const std::int64_t* number = At(document, path).if_int64();
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::vector<std::string> TextsAt(const json::object& document, std::string_view path) {
  std::vector<std::string> texts;
  if (const json::array* items = At(document, path).if_array()) {
    for (const json::value& item : *items) {
      if (item.is_string()) texts.emplace_back(item.get_string());
    }
  }
  return texts;
}

std::vector<json::object> ObjectsAt(const json::object& document, std::string_view path) {
  std::vector<json::object> objects;
  if (const json::array* items = At(document, path).if_array()) {
    for (const json::value& item : *items) {
      if (item.is_object()) objects.push_back(item.get_object());
    }
  }
  return objects;
}

json::object& Child(json::object& parent, std::string_view key) {
  json::value& child = parent[key];
  return child.is_object() ? child.get_object() : child.emplace_object();
}

void SetTexts(json::object& parent, std::string_view key, const std::vector<std::string>& texts) {
  if (texts.empty()) {
    parent.erase(key);
  } else {
    parent[key] = json::array(texts.begin(), texts.end());
  }
}

json::value ParseValue(std::string_view text) {
  boost::system::error_code error;
  json::parse_options options;
  options.max_depth = 128;
  json::value value = json::parse(text, error, {}, options);
  if (error) throw BadRequest("the body is not valid JSON: " + error.message());
  return value;
}

json::object ParseObject(std::string_view text) {
  json::value value = ParseValue(text);
  if (!value.is_object()) throw BadRequest("the body is not a JSON object");
  return std::move(value.get_object());
}

void MergePatch(json::object& target, const json::object& patch) {
  for (const auto& field : patch) {
    if (field.value().is_null()) {
      target.erase(field.key());
    } else if (field.value().is_object()) {
      MergePatch(Child(target, field.key()), field.value().get_object());
    } else {
      target[field.key()] = field.value();
    }
  }
}

std::string Quoted(std::string_view text) { return json::serialize(json::string_view(text)); }

std::string Timestamp(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

}  // namespace nsctl::fake
