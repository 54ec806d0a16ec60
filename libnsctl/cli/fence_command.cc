// `nsctl fence`: the admission policy and binding that make a reused name safe.
#include <yaml-cpp/yaml.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/parse.hpp>

#include "absl/strings/str_split.h"
#include "commands.h"
#include "nsctl/blocking.h"
#include "nsctl/fence.h"
#include "output.h"

namespace nsctl::cli {
namespace {

// The fence's only scalars are strings.
void EmitYaml(YAML::Emitter& out, const boost::json::value& value) {
  if (const boost::json::object* object = value.if_object()) {
    out << (object->empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [key, field] : *object) EmitYaml(out << std::string(key), field);
    out << YAML::EndMap;
  } else if (const boost::json::array* array = value.if_array()) {
    out << (array->front().is_string() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const boost::json::value& item : *array) EmitYaml(out, item);
    out << YAML::EndSeq;
  } else {
    // Quoted, an expression can take any user's name, as the chart gives it one.
    if (value.as_string().find(' ') != boost::json::string::npos) out << YAML::DoubleQuoted;
    out << std::string(value.as_string());
  }
}

class FenceCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {
        .name = "fence",
        .summary = "Print, install or remove the policy that protects reused names",
        .options = {{"--apply", "Install or replace it, and wait until it is enforced", &apply_},
                    {"--remove", "Remove it", &remove_}},
        .settings = kForFence};
  }

  bool NeedsCluster() const override { return apply_ != remove_; }

  ExitCode Run(const Invocation& invocation) override {
    if (apply_ && remove_) return Fail("give either --apply or --remove", ExitCode::kUsage);
    if (!apply_ && !remove_) return PrintFence(invocation);
    const auto loop = EventLoop::Open(invocation.cluster);
    if (!loop.ok()) return Fail(loop.status(), ExitCode::kUsage);
    return apply_ ? Apply(**loop, invocation) : Remove(**loop, invocation);
  }

 private:
  static ExitCode PrintFence(const Invocation& invocation) {
    const boost::json::value list =
        boost::json::parse(FenceManifest(invocation.settings.controller.fence));
    if (invocation.json) {
      PrintJson(list);
      return ExitCode::kSuccess;
    }
    YAML::Emitter out;
    for (const boost::json::value& object : list.at("items").as_array()) {
      EmitYaml(out << YAML::BeginDoc, object);
    }
    for (const absl::string_view line : absl::StrSplit(out.c_str(), '\n')) {
      PrintLine(std::string(line));
    }
    return ExitCode::kSuccess;
  }

  static ExitCode Apply(EventLoop& loop, const Invocation& invocation) {
    const auto applied = loop.Wait<absl::StatusOr<AppliedFence>>([&](auto done) {
      return ApplyFence(loop.connection(), invocation.settings.controller, done);
    });
    if (!applied.ok()) return Fail(applied.status());
    const std::string& flaw = applied->why_not_trusted;
    if (invocation.json) {
      PrintJson({{"fenced", flaw.empty()}, {"why_not_fenced", flaw}});
    } else {
      PrintProse("the fence is enforced on " + invocation.cluster.server);
      if (!flaw.empty()) PrintProse("nsctl will not rely on it yet: " + flaw);
    }
    return ExitCode::kSuccess;
  }

  static ExitCode Remove(EventLoop& loop, const Invocation& invocation) {
    const auto removed = loop.Wait<absl::StatusOr<bool>>([&](auto done) {
      return RemoveFence(loop.connection(), invocation.settings.controller, done);
    });
    if (!removed.ok()) return Fail(removed.status());
    if (invocation.json) {
      PrintJson(boost::json::object{{"removed", *removed}});
    } else {
      PrintProse((*removed ? "the fence is removed from " : "there is no fence on ") +
                 invocation.cluster.server);
    }
    return ExitCode::kSuccess;
  }

  bool apply_ = false;
  bool remove_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeFenceCommand() { return std::make_unique<FenceCommand>(); }

}  // namespace nsctl::cli
