// `nsctl fence`: the admission policy and binding that make a reused name safe.
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/parse.hpp>

#include "commands.h"
#include "nsctl/blocking.h"
#include "nsctl/fence.h"
#include "nsctl/text.h"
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
                    {"--remove", "Make nsctl stop trusting it, wait, and remove it", &remove_},
                    {"--wait", "With --remove: time for the stock controller's passes to end",
                     &removal_.wait}},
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

  ExitCode Remove(EventLoop& loop, const Invocation& invocation) {
    removal_.on_waiting = [next_note = Duration::max()](Duration left) mutable {
      if (left > next_note) return;
      const std::string time = text::FormatDuration(std::chrono::ceil<std::chrono::seconds>(left));
      PrintNote(next_note == Duration::max()
                    ? "nsctl no longer trusts the fence, which still refuses. Waiting " + time +
                          " for the stock controller's passes to end; --wait changes that, and "
                          "stopping here is safe"
                    : time + " left");
      next_note = std::chrono::ceil<std::chrono::seconds>(left) - std::chrono::seconds(30);
    };
    const auto removed = loop.Wait<absl::StatusOr<bool>>([&](auto done) {
      return RemoveFence(loop.connection(), invocation.settings.controller, removal_, done);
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
  FenceRemoval removal_;
};

}  // namespace

std::unique_ptr<Command> MakeFenceCommand() { return std::make_unique<FenceCommand>(); }

}  // namespace nsctl::cli
