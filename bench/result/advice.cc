// What tuning found: as a config file with comments, and as JSON.
#include <cmath>

#include "common/request.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "nsctl/text.h"
#include "result/figures.h"
#include "result/json.h"

namespace nsctl::bench {
namespace {

// A file that repeats a default would keep it when a later release has a better one.
boost::json::object WithoutDefaults(const boost::json::object& settings,
                                    const boost::json::object& defaults) {
  boost::json::object kept;
  for (const auto& field : settings) {
    const boost::json::value& usual = defaults.at(field.key());
    if (field.value() == usual && field.key() != "version") continue;
    kept[field.key()] = usual.is_object()
                            ? WithoutDefaults(field.value().as_object(), usual.get_object())
                            : field.value();
  }
  return kept;
}

boost::json::object ConfigDocument(const Advice& advice, Settings settings) {
  settings.controller = advice.config;
  const auto document = [](const Settings& each) {
    return boost::json::parse(FormatSettingsAsJson(each), {}, {.allow_invalid_utf8 = true})
        .as_object();
  };
  return WithoutDefaults(document(settings), document({}));
}

std::string AsYaml(const boost::json::object& settings, const std::string& indent = "") {
  std::string yaml;
  for (const auto& field : settings) {
    const boost::json::object* section = field.value().if_object();
    yaml += fmt::format(
        "{}{}:{}", indent, std::string(field.key()),
        section != nullptr ? "\n" + AsYaml(*section, "  ") : " " + PlainJson(field.value()) + "\n");
  }
  return yaml;
}

std::string DescribeGain(double before, double after) {
  const double percent = 100 * (before - after) / before;
  if (std::abs(percent) < 2) return FormatFigure(after) + " s, no gain";
  return fmt::format("{} s, {:.0f}% {}", FormatFigure(after), std::abs(percent),
                     percent > 0 ? "less" : "more");
}

}  // namespace

std::string ToText(const Advice& advice, const Settings& rest) {
  std::string text = fmt::format(
      "# Simulated: {} namespaces, {}.\n", advice.namespaces,
      advice.rate > 0 ? fmt::format("deleted at {:g} a second; times are the p99 lag", advice.rate)
                      : "deleted at once");
  if (advice.defaults_are_as_good)
    text += "# Within the bound on load, the defaults are as good as any settings tried.\n";
  text += fmt::format("# With the settings given: {} s. With this file: {}.\n",
                      FormatFigure(advice.given_seconds),
                      DescribeGain(advice.given_seconds, advice.seconds));
  for (const Advice::Change& change : advice.changes)
    text += fmt::format("#   {}: {} -> {}\n", change.key, change.from, change.to);
  text += AsYaml(ConfigDocument(advice, rest));
  if (!advice.declarations.empty())
    text += "\n# Not applied, since each is safe only if you can vouch for it:\n";
  for (const Advice::Declaration& declaration : advice.declarations) {
    std::vector<std::string> settings;
    settings.reserve(declaration.settings.size());
    for (const auto& [key, value] : declaration.settings)
      settings.push_back(fmt::format("{}: {}", key, text::Printable(value)));
    text +=
        fmt::format("#   {} gives {}.\n#     Requires that {}.\n", fmt::join(settings, " with "),
                    DescribeGain(advice.seconds, declaration.seconds), declaration.requirement);
  }
  return text;
}

std::string ToJson(const Advice& advice, const Settings& rest) {
  boost::json::array changes;
  for (const Advice::Change& change : advice.changes)
    changes.push_back(
        boost::json::object{{"key", change.key}, {"from", change.from}, {"to", change.to}});
  boost::json::array declarations;
  for (const Advice::Declaration& each : advice.declarations) {
    boost::json::object settings;
    for (const auto& [key, value] : each.settings) settings[key] = value;
    declarations.push_back(boost::json::object{
        {"settings", settings}, {"seconds", each.seconds}, {"requires", each.requirement}});
  }
  return PlainJson({{"kind", "nsctl-bench-advice"},
                    {"version", 1},
                    {"namespaces", advice.namespaces},
                    {"rate", advice.rate},
                    {"given_seconds", advice.given_seconds},
                    {"default_seconds", advice.default_seconds},
                    {"seconds", advice.seconds},
                    {"defaults_are_as_good", advice.defaults_are_as_good},
                    {"changes", changes},
                    {"config", ConfigDocument(advice, rest)},
                    {"declarations", declarations}}) +
         "\n";
}

}  // namespace nsctl::bench
