// Searches the settings that cost no safety, one at a time, in simulation.
#include <algorithm>
#include <limits>
#include <set>

#include "common/errors.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "harness/preparation.h"
#include "nsctl/settings.h"
#include "settings/table.h"

namespace nsctl::bench {
namespace {

// Neighbouring settings differ by a few percent that a real cluster would not repeat.
constexpr double kLeastGain = 0.05;

struct Knob {
  std::string_view key;
  // Besides the default.
  std::vector<std::string_view> values;
};

const std::vector<Knob>& SafeKnobs() {
  static const std::vector<Knob> knobs = {{"client.qps"},
                                          {"client.burst"},
                                          {"client.max_in_flight", {"32", "128", "3200"}},
                                          {"workers", {"32", "3200"}},
                                          {"parallel_deletes", {"1", "8"}},
                                          {"client.page_size", {"100", "2000"}},
                                          {"sweep.linger", {"0", "2s"}},
                                          {"sweep.split_collections", {"false"}},
                                          {"client.adaptive_concurrency"},
                                          {"client.slow_request"},
                                          {"backoff.base"},
                                          {"backoff.max"},
                                          {"discovery.cache"},
                                          {"sweep.census"},
                                          {"sweep.planner"},
                                          {"sweep.objects_per_request"},
                                          {"sweep.watch_blockers"}};
  return knobs;
}

SettingTarget TargetOf(Settings& settings, std::string_view key) {
  const std::vector<Setting> table = SettingsTable(settings);
  return std::ranges::find(table, key, &Setting::key)->target;
}

std::string ValueOf(const ControllerConfig& config, std::string_view key) {
  Settings settings{.controller = config};
  return FormatSetting(TargetOf(settings, key));
}

ControllerConfig With(const ControllerConfig& config, std::string_view key,
                      std::string_view value) {
  Settings settings{.controller = config};
  Must(Assign(TargetOf(settings, key), value));
  return settings.controller;
}

class Search {
 public:
  Search(const Options& options, const LoadBound& bound)
      : options_(options), bound_(bound), course_(PrepareCourse(nullptr, options)) {}

  Advice Run() {
    Advice advice{.namespaces = options_.namespaces};
    const ControllerConfig given = Bounded(options_.controller);
    ControllerConfig defaults = given;
    for (const Knob& knob : SafeKnobs()) defaults = With(defaults, knob.key, ValueOf({}, knob.key));
    defaults = Bounded(defaults);
    advice.given_seconds = Time(given);
    advice.default_seconds = Time(defaults);

    ControllerConfig best = Gains(given, defaults) ? given : defaults;
    for (const Knob& knob : SafeKnobs()) {
      for (const std::string_view value : knob.values) {
        const ControllerConfig tried = Bounded(With(best, knob.key, value));
        if (Gains(tried, best)) best = tried;
      }
    }
    advice.config = best;
    advice.seconds = Time(best);
    advice.defaults_are_as_good = !Gains(best, defaults);
    for (const Knob& knob : SafeKnobs()) {
      const std::string from = ValueOf(options_.controller, knob.key);
      if (const std::string to = ValueOf(best, knob.key); to != from)
        advice.changes.push_back({std::string(knob.key), from, to});
    }
    AddDeclarations(advice);
    return advice;
  }

 private:
  ControllerConfig Bounded(ControllerConfig config) const {
    ClientConfig& client = config.client;
    client.qps = std::min(client.qps, bound_.qps.value_or(client.qps));
    // A rate bounds little beside a burst of many seconds' worth.
    const int burst =
        bound_.qps ? static_cast<int>(std::clamp(*bound_.qps, 1.0, 1e9)) : client.burst;
    client.burst = std::min(client.burst, bound_.burst.value_or(burst));
    client.max_in_flight =
        std::min(client.max_in_flight, bound_.max_in_flight.value_or(client.max_in_flight));
    return config;
  }

  // At a rate, the last namespace's time says more of the rate than of the settings.
  double Time(const ControllerConfig& config) {
    const auto [known, is_new] = times_.try_emplace(FormatSettings({.controller = config}));
    if (!is_new) return known->second;
    Options options = options_;
    options.controller = config;
    options.on_note = [](const std::string&) {};
    const Result::Run run = RaceOnFake(course_, RacersOf(options).front(), options);
    const auto found = run.figures.find(options.rate > 0 ? "lag_p99_seconds" : "seconds");
    if (found == run.figures.end())
      throw std::runtime_error("the namespaces do not go; run without tuning to see the figures");
    return known->second = found->second;
  }

  bool Gains(const ControllerConfig& config, const ControllerConfig& over) {
    return Time(config) < Time(over) * (1 - kLeastGain);
  }

  void AddDeclarations(Advice& advice) {
    const auto weigh = [&](const std::map<std::string, std::string>& settings,
                           std::string requirement) {
      ControllerConfig config = advice.config;
      for (const auto& [key, value] : settings) config = With(config, key, value);
      advice.declarations.push_back({settings, Time(config), std::move(requirement)});
    };
    const ControllerConfig& best = advice.config;
    if (!best.clear_early) {
      weigh({{"clear_early", "true"}},
            "nobody needs a deleted namespace's pods or objects during the hold");
    }
    if (best.guard_reused_names) {
      weigh({{"guard_reused_names", "false"}},
            "no stock controller runs, or names are never reused");
    }
    if (HoldOf(best) > ControllerConfig().hold) {
      weigh({{"hold", ValueOf({}, "hold")}},
            "every apiserver learns of a deletion that soon, as the stock controller assumes");
    }
    // Under the fence, no name is freed within 5 s.
    if (HoldOf(best) > std::chrono::seconds(1)) {
      weigh({{"guard_reused_names", "false"}, {"hold", "1s"}},
            "names are never reused, every apiserver learns of a deletion within 1 s, and no "
            "operator inside needs longer");
    }
    std::set<std::string> held(best.before_pods.begin(), best.before_pods.end());
    const std::size_t declared = held.size();
    for (const ShapeObject& object : course_.population.objects) {
      if (!object.finalizers.empty() && !object.manifest.IsBuiltIn()) held.insert(object.Type());
    }
    if (held.size() > declared) {
      weigh({{"before_pods", fmt::format("{}", fmt::join(held, ","))}},
            "no pod needs these objects, or is confined by them");
    }
  }

  const Options& options_;
  const LoadBound& bound_;
  Course course_;
  // By the config's text.
  std::map<std::string, double> times_;
};

}  // namespace

absl::StatusOr<Advice> Tune(const Options& options, const LoadBound& bound) {
  return StatusOrResultOf([&] {
    Options checked = CheckedOptions(options, false);
    std::erase(checked.contenders, "stock");
    if (checked.contenders.size() != 1 || !checked.configs.empty())
      throw BadInput("tuning takes one config, and one of nsctl's contenders");
    if (!checked.baseline.empty()) throw BadInput("tuning compares with no baseline");
    // Refuses a bad config before any work.
    RacersOf(checked);
    Advice advice = Search(checked, bound).Run();
    advice.rate = checked.rate;
    return advice;
  });
}

}  // namespace nsctl::bench
