// `nsctl config`: the settings in effect, as a config file.
#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <type_traits>

#include "commands.h"
#include "config_file.h"
#include "output.h"

namespace nsctl::cli {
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
  return needs_quotes ? SerializeJson(SettingValue(target)) : FormatSetting(target);
}

// "client.qps" gives {"client", "qps"}, and "hold" gives {"", "hold"}.
std::pair<std::string_view, std::string_view> SectionAndName(std::string_view key) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return {{}, key};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

void PrintSettingsYaml(const std::vector<Setting>& table) {
  PrintLine(fmt::format("version: {}", kConfigVersion));
  std::string_view open_section;
  for (const Setting& setting : table) {
    const auto [section, name] = SectionAndName(setting.key);
    if (section != std::exchange(open_section, section)) PrintLine(fmt::format("{}:", section));
    PrintLine(
        fmt::format("{}{}: {}", section.empty() ? "" : "  ", name, SettingYaml(setting.target)));
  }
}

void PrintSettingsJson(const std::vector<Setting>& table) {
  boost::json::object root;
  root["version"] = kConfigVersion;
  for (const Setting& setting : table) {
    const auto [section, name] = SectionAndName(setting.key);
    if (!section.empty() && !root.contains(section)) root[section].emplace_object();
    (section.empty() ? root : root[section].as_object())[name] = SettingValue(setting.target);
  }
  PrintJson(root);
}

class ConfigCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "config",
            .summary = "Print the settings in effect, as a config file",
            .uses_cluster = false,
            .settings = kForAll};
  }

  ExitCode Run(const Invocation& invocation) override {
    Settings settings = invocation.settings;
    (invocation.json ? PrintSettingsJson : PrintSettingsYaml)(SettingsTable(settings));
    return ExitCode::kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> MakeConfigCommand() { return std::make_unique<ConfigCommand>(); }

}  // namespace nsctl::cli
