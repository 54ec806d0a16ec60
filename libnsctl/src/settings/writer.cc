// Settings as a config file.
#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <type_traits>
#include <utility>

#include "nsctl/settings.h"
#include "settings/format.h"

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
