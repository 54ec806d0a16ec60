// Settings as a config file.
#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <map>
#include <type_traits>
#include <utility>

#include "nsctl/settings.h"
#include "settings/format.h"
#include "settings/table.h"

namespace nsctl {
namespace {

boost::json::value SettingValue(const SettingTarget& target) {
  return std::visit(
      [&]<typename T>(const T* value) -> boost::json::value {
        if constexpr (std::is_arithmetic_v<T>) {
          return *value;
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return boost::json::array(value->begin(), value->end());
        } else {
          return boost::json::string(FormatSetting(target));
        }
      },
      target);
}

// Helm's --set makes text of a fraction, and YAML a number of the duration 0.
boost::json::value SchemaOf(const SettingTarget& target) {
  static const std::map<std::string, std::string> schemas = {
      {"BOOL", R"({"type": "boolean"})"},
      {"TEXT", R"({"type": "string"})"},
      {"LIST", R"({"type": ["array", "string"], "items": {"type": "string"}})"},
      {"NUMBER",
       R"({"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": "^[0-9]*[.]?[0-9]+$"})"},
      {"DURATION", R"json({"type": ["string", "integer"], "minimum": 0, "maximum": 0,
          "pattern": "^(0|[0-9]*[.]?[0-9]+d|([0-9]*[.]?[0-9]+d)?([0-9]*[.]?[0-9]+(ns|us|ms|s|m|h))+)$"})json"}};
  if (std::holds_alternative<int*>(target))
    return boost::json::parse(R"({"type": "integer", "minimum": 1, "maximum": 1000000})");
  const std::string type = TypeName(target);
  if (schemas.contains(type)) return boost::json::parse(schemas.at(type));
  return boost::json::object{{"type", "string"}, {"pattern", "^(" + type + ")$"}};
}

// The properties of `schema`, which is made an object that takes no others.
boost::json::object& PropertiesOf(boost::json::value& schema) {
  if (schema.is_null())
    schema = boost::json::parse(
        R"({"type": "object", "additionalProperties": false, "properties": {}})");
  return schema.at("properties").as_object();
}

// Free text and lists are written as JSON, which YAML reads back unchanged.
std::string SettingYaml(const SettingTarget& target) {
  const bool needs_quotes = std::holds_alternative<std::string*>(target) ||
                            std::holds_alternative<std::vector<std::string>*>(target);
  return needs_quotes ? boost::json::serialize(SettingValue(target)) : FormatSetting(target);
}

// "client.qps" gives {"client", "qps"}, and "hold" gives {"", "hold"}.
std::pair<std::string_view, std::string_view> SectionAndName(std::string_view key) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return {{}, key};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

}  // namespace

std::string FormatSettings(const Settings& settings) {
  Settings copy = settings;
  UniteProtections(copy);
  std::string yaml = fmt::format("version: {}\n", kConfigVersion);
  std::string_view open_section;
  for (const Setting& setting : SettingsTable(copy)) {
    const auto [section, name] = SectionAndName(setting.key);
    if (section != std::exchange(open_section, section)) yaml += fmt::format("{}:\n", section);
    if (!section.empty()) yaml += "  ";
    yaml += fmt::format("{}: {}\n", name, SettingYaml(setting.target));
  }
  return yaml;
}

std::string SettingsSchema() {
  boost::json::value schema;
  PropertiesOf(schema)["version"].emplace_object()["const"] = kConfigVersion;
  // Retired, and passed over.
  PropertiesOf(schema)["stock_workers"].emplace_object();
  Settings settings;
  for (const Setting& setting : SettingsTable(settings)) {
    const auto [section, name] = SectionAndName(setting.key);
    PropertiesOf(section.empty() ? schema : PropertiesOf(schema)[section])[name] =
        SchemaOf(setting.target);
  }
  return boost::json::serialize(schema);
}

std::string FormatSettingsAsJson(const Settings& settings) {
  Settings copy = settings;
  UniteProtections(copy);
  boost::json::object root;
  root["version"] = kConfigVersion;
  for (const Setting& setting : SettingsTable(copy)) {
    const auto [section, name] = SectionAndName(setting.key);
    if (!section.empty() && !root.contains(section)) root[section].emplace_object();
    (section.empty() ? root : root[section].as_object())[name] = SettingValue(setting.target);
  }
  return boost::json::serialize(root);
}

}  // namespace nsctl
