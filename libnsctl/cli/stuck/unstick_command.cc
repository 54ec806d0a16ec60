// `nsctl unstick`: gives up on one finalizer or one node, and keeps a record of it.
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "../commands.h"
#include "../output.h"
#include "audit_file.h"
#include "nsctl/text.h"
#include "nsctl/unstick.h"
#include "pasteable.h"
#include "progress_display.h"
#include "report.h"

namespace nsctl::cli {
namespace {

constexpr int kAuditRecordVersion = 1;
constexpr const char* kDefaultAuditFile = "nsctl-audit.jsonl";

std::string LocalUser() {
  const passwd* account = getpwuid(getuid());
  return account != nullptr ? account->pw_name : std::to_string(getuid());
}

class UnstickCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {
        .name = "unstick",
        .summary = "Give up on a finalizer or a lost node in terminating namespaces",
        .options = {{"namespaces", "Terminating namespaces", &query_.names},
                    {"-l,--selector", "The terminating ones with these labels",
                     &query_.label_selector},
                    {"--all", "Every terminating one", &all_},
                    {"--finalizer", "Remove this from terminating objects, and from the Namespace",
                     &obstacle_.finalizer},
                    {"--node", "Force out the overdue pods of this NotReady or deleted node",
                     &obstacle_.node},
                    {"-y,--yes", "Do it; without this, only the plan is printed", &yes_},
                    {"--plan", "Only if the objects are those of the plan that printed this",
                     &digest_},
                    {"--audit-file", "Gets a record before each change", &audit_file_}},
        .has_name_output = true,
        .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    const std::array choices = {!query_.names.empty(), !query_.label_selector.empty(), all_};
    if (std::ranges::count(choices, true) != 1) {
      return Fail("give either namespaces, a label selector or --all", ExitCode::kUsage);
    }
    if (obstacle_.finalizer.empty() == obstacle_.node.empty()) {
      return Fail("give either --finalizer or --node", ExitCode::kUsage);
    }
    query_.names = WithoutTypePrefix(query_.names);
    const auto session = Session::Open(invocation);
    if (!session.ok()) return FailOn(session.status());
    const auto plan =
        session->Call<UnstickPlan>(PlanUnstick, query_, obstacle_, session->options());
    if (!plan.ok()) return FailOn(plan.status());
    const std::vector<ObjectRef>& objects = plan->objects;
    boost::json::array namespaces;
    for (const NamespaceRef& ns : plan->namespaces) namespaces.emplace_back(ns.name);
    const bool is_stale = !digest_.empty() && !objects.empty() && digest_ != DigestOf(objects);
    const bool acts = yes_ && !objects.empty() && !is_stale;
    const std::string next_step =
        acts || objects.empty() ? "" : PasteableCommand(CommandFor(*plan), invocation);
    const absl::StatusOr<std::vector<Change>> changes =
        acts ? Apply(*session, *plan, invocation) : std::vector<Change>();
    if (!changes.ok()) return FailOn(changes.status());

    if (invocation.json) {
      PrintJson(
          {{"namespace",
            query_.names.size() == 1 ? query_.names[0].substr(0, query_.names[0].find('@')) : ""},
           {"finalizer", obstacle_.finalizer},
           {"objects", ToJson(objects)},
           {"unreadable", ToJson(plan->unreadable)},
           {"changes", ToJson(*changes)},
           {"namespaces", namespaces},
           {"node", obstacle_.node},
           {"others", boost::json::array(plan->others.begin(), plan->others.end())},
           {"next_step", next_step}});
    } else if (invocation.names_only) {
      acts ? PrintNames(*changes) : PrintNames(objects);
    } else {
      PrintUnreadable(plan->unreadable);
      objects.empty() ? PrintNothingFound(*plan) : PrintText(objects, *changes, next_step);
    }
    return is_stale ? Fail(kPlanHasChanged) : ExitCodeFor(*changes, !plan->unreadable.empty());
  }

 private:
  SuggestedCommand CommandFor(const UnstickPlan& plan) const {
    std::set<std::string> affected;
    for (const ObjectRef& object : plan.objects)
      affected.insert(object.ns.empty() ? object.name : object.ns);
    SuggestedCommand command = {"nsctl", "unstick"};
    for (const NamespaceRef& ns : plan.namespaces) {
      if (affected.contains(ns.name)) command.push_back(PinnedName(ns));
    }
    command.push_back(obstacle_.node.empty() ? "--finalizer=" + obstacle_.finalizer
                                             : "--node=" + obstacle_.node);
    if (audit_file_ != kDefaultAuditFile) command.push_back("--audit-file=" + audit_file_);
    command.insert(command.end(), {"--plan=" + DigestOf(plan.objects), "--yes"});
    return command;
  }

  absl::StatusOr<std::vector<Change>> Apply(const Session& session, const UnstickPlan& plan,
                                            const Invocation& invocation) const {
    const std::string local_user = LocalUser();
    const UnstickAudit audit = [&](const UnstickRecord& record) {
      const std::vector<std::string>& before = record.finalizers_before;
      const boost::json::object entry{
          {"version", kAuditRecordVersion},
          {"time", text::FormatTimestamp(std::chrono::system_clock::now())},
          {"server", invocation.cluster.server},
          {"namespace_uid", record.namespace_uid},
          {"object", ToJson(record.object)},
          {"resource_version", record.resource_version},
          {"finalizer", obstacle_.finalizer},
          {"finalizers_before", boost::json::array(before.begin(), before.end())},
          {"node", obstacle_.node},
          {"user", record.user},
          {"local_user", local_user}};
      return AppendAuditRecord(audit_file_, SerializeJson(entry), /*flush=*/!record.more_follow);
    };
    ProgressDisplay display(invocation.settings.log_level);
    return session.Call<std::vector<Change>>(Unstick, plan, audit,
                                             display.Follow(session.options()));
  }

  void PrintNothingFound(const UnstickPlan& plan) const {
    const std::string where = plan.namespaces.size() == 1
                                  ? plan.namespaces[0].name
                                  : Counted(std::ssize(plan.namespaces), "terminating namespace");
    const char* limit = plan.unreadable.empty() ? "" : "as far as could be seen, ";
    PrintProse(limit +
               (obstacle_.node.empty()
                    ? fmt::format("no terminating object in {} has {}", where, obstacle_.finalizer)
                    : fmt::format("no pod in {} is overdue on node {}", where, obstacle_.node)));
    if (obstacle_.finalizer == "kubernetes") {
      PrintLine("unstick never removes the Namespace's own, since that would leak its content.");
    }
    if (plan.others.empty()) return;
    PrintLine(obstacle_.node.empty() ? "These finalizers are present:" : "These nodes have some:");
    for (const std::string& other : plan.others) PrintLine("  " + other);
  }

  void PrintText(const std::vector<ObjectRef>& objects, const std::vector<Change>& changes,
                 const std::string& next_step) const {
    const bool forces = !obstacle_.node.empty();
    if (next_step.empty())
      return PrintChanges(changes, forces ? "deleted" : "lost " + obstacle_.finalizer);
    for (const ObjectRef& object : objects) {
      PrintProse(Label(object) +
                 (forces ? " would be deleted by force" : " would lose " + obstacle_.finalizer));
    }
    PrintLine(forces
                  ? "If the node is only cut off, these pods then run on unseen."
                  : "What the finalizer's controller would have cleaned up is then left behind.");
    PrintLine("Nothing was changed. To do just this:");
    PrintLine("  " + next_step);
  }

  NamespaceQuery query_;
  Obstacle obstacle_;
  std::string audit_file_ = kDefaultAuditFile;
  std::string digest_;
  bool all_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeUnstickCommand() { return std::make_unique<UnstickCommand>(); }

}  // namespace nsctl::cli
