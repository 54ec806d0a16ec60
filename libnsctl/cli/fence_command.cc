// `nsctl fence`: the admission policy and binding that make a reused name safe.
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/parse.hpp>

#include "commands.h"
#include "nsctl/blocking.h"
#include "nsctl/fence.h"
#include "output.h"

namespace nsctl::cli {
namespace {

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
    } else {
      PrintManifests(list.at("items").as_array());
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
