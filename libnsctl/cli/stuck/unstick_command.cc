// `nsctl unstick`: gives up on one finalizer, and keeps a record of it.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "../commands.h"
#include "../output.h"
#include "absl/cleanup/cleanup.h"
#include "base/duration.h"
#include "nsctl/unstick.h"
#include "report.h"

namespace nsctl::cli {
namespace {

constexpr int kAuditRecordVersion = 1;

// Returns once the line is on disk.
absl::Status AppendDurably(const std::string& path, const std::string& line) {
  const auto failure = [&path] {
    return absl::InternalError(path + ": " + std::generic_category().message(errno));
  };
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [file] { close(file); };
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written < 0) return failure();
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  // A pipe or a terminal has nothing to flush.
  return fsync(file) == 0 || errno == EINVAL ? absl::OkStatus() : failure();
}

class UnstickCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "unstick",
            .summary = "Remove one finalizer from the terminating objects of a namespace",
            .options = {{"namespace", "A terminating namespace", &namespace_, true},
                        {"--finalizer", "The finalizer to remove", &finalizer_, true},
                        {"--yes", "Do it; without this, only the plan is printed", &yes_},
                        {"--audit-file", "Gets a record before each change", &audit_file_}},
            .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    const InspectOptions options = InspectOptionsOf(invocation);
    const auto plan = PlanUnstick(invocation.cluster, namespace_, finalizer_, options);
    if (!plan.ok()) return FailOn(plan.status());
    const UnstickAudit audit = [&](const UnstickRecord& record) {
      return Audit(invocation.cluster.server, *plan, record);
    };
    const absl::StatusOr<std::vector<Change>> changes =
        yes_ ? Unstick(invocation.cluster, *plan, audit, options) : std::vector<Change>();
    if (!changes.ok()) return FailOn(changes.status());

    if (invocation.json) {
      boost::json::array objects;
      for (const ObjectRef& object : plan->objects) objects.push_back(ToJson(object));
      PrintJson({{"namespace", namespace_},
                 {"finalizer", finalizer_},
                 {"objects", objects},
                 {"unreadable", ToJson(plan->unreadable)},
                 {"changes", ToJson(*changes)}});
    } else {
      PrintText(*plan, *changes);
    }
    return ExitCodeFor(*changes, !plan->unreadable.empty());
  }

 private:
  absl::Status Audit(const std::string& server, const UnstickPlan& plan,
                     const UnstickRecord& record) const {
    const std::vector<std::string>& before = record.finalizers_before;
    const boost::json::object entry{
        {"version", kAuditRecordVersion},
        {"time", text::FormatTimestamp(std::chrono::system_clock::now())},
        {"server", server},
        {"namespace_uid", plan.ns.uid},
        {"object", ToJson(record.object)},
        {"resource_version", record.resource_version},
        {"finalizer", plan.finalizer},
        {"finalizers_before", boost::json::array(before.begin(), before.end())}};
    return AppendDurably(audit_file_, SerializeJson(entry) + "\n");
  }

  void PrintText(const UnstickPlan& plan, const std::vector<Change>& changes) const {
    PrintUnreadable(plan.unreadable);
    if (plan.objects.empty()) {
      return PrintLine(fmt::format("no terminating object in {} has {}", namespace_, finalizer_));
    }
    if (yes_) return PrintChanges(changes, "lost " + finalizer_);
    for (const ObjectRef& object : plan.objects) {
      PrintLine(fmt::format("{} would lose {}", Label(object), finalizer_));
    }
    PrintLine(
        "Nothing was changed. Add --yes to go ahead; what the finalizer's controller would "
        "have cleaned up is then left behind.");
  }

  std::string namespace_;
  std::string finalizer_;
  std::string audit_file_ = "nsctl-audit.jsonl";
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeUnstickCommand() { return std::make_unique<UnstickCommand>(); }

}  // namespace nsctl::cli
