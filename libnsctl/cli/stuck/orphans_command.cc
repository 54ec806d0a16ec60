// `nsctl orphans`: objects that have outlived their namespace.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "../commands.h"
#include "../output.h"
#include "nsctl/orphans.h"
#include "nsctl/text.h"
#include "pasteable.h"
#include "progress_display.h"
#include "report.h"
#include "ties_text.h"

namespace nsctl::cli {
namespace {

void PrintOrphans(const std::vector<Orphan>& orphans) {
  for (const Orphan& orphan : orphans) {
    PrintLine(orphan.finalizers.empty() ? Label(orphan.object)
                                        : fmt::format("{}, held by {}", Label(orphan.object),
                                                      fmt::join(orphan.finalizers, ", ")));
  }
}

void PrintHeldOrphanCures(const std::vector<Orphan>& orphans, const Invocation& invocation) {
  std::set<std::string> namespaces;
  for (const Orphan& orphan : orphans) {
    if (!orphan.finalizers.empty()) namespaces.insert(orphan.object.ns);
  }
  for (const std::string& ns : namespaces) {
    PrintProse(
        fmt::format(
            "Finalizers in {} can be removed only while it exists. This brings it back, deletes it "
            "properly, and shows how to unstick what their controllers then leave:",
            ns),
        /*indent=*/0);
    // If someone has taken the name, there is no UID, and the delete is refused.
    const SuggestedCommand create = {"kubectl", "create", "namespace", ns,
                                     "--output=jsonpath={.metadata.uid}"};
    PrintLine(fmt::format("  {} \"{}@$({})\"",
                          PasteableCommand({"nsctl", "delete", "--timeout=30s"}, invocation), ns,
                          PasteableCommand(create, invocation)));
  }
}

void PrintLostPodCures(const std::vector<Orphan>& orphans, const Invocation& invocation) {
  std::map<std::string, std::vector<ObjectRef>> by_node;
  for (const Orphan& orphan : orphans) {
    if (!orphan.lost_node.empty()) by_node[orphan.lost_node].push_back(orphan.object);
  }
  for (const auto& [node, pods] : by_node) {
    PrintProse(
        fmt::format("Node {} is lost, so its pods cannot finish. Once you are sure that nothing "
                    "runs on it, force them out, and run `nsctl orphans` again:",
                    node),
        /*indent=*/0);
    for (const ObjectRef& pod : pods) {
      const std::string target = fmt::format(
          "--raw=/api/v1/namespaces/{}/pods/{}?gracePeriodSeconds=0&uid={}",
          text::PercentEncode(pod.ns), text::PercentEncode(pod.name), text::PercentEncode(pod.uid));
      PrintLine("  " + PasteableCommand({"kubectl", "delete", target}, invocation));
    }
  }
}

void PrintDangling(const OrphanReport& report, const Invocation& invocation) {
  if (!report.dangling.empty()) {
    PrintLine("These hang on a namespace that does not exist. --delete leaves them alone.");
  }
  for (const Tie& tie : report.dangling) {
    PrintProse(DescribeTie(tie));
    PrintProse("  " + tie.advice);
    if (!tie.cure.empty()) PrintLine("    " + PasteableCommand(tie.cure, invocation));
  }
  if (!report.unchecked.empty()) PrintProse(DescribeUnchecked(report.unchecked));
}

boost::json::array OrphansToJson(const std::vector<Orphan>& orphans) {
  boost::json::array list;
  for (const Orphan& orphan : orphans) {
    boost::json::object entry = ToJson(orphan.object);
    entry["finalizers"] = boost::json::array(orphan.finalizers.begin(), orphan.finalizers.end());
    entry["lost_node"] = orphan.lost_node;
    list.push_back(std::move(entry));
  }
  return list;
}

class OrphansCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "orphans",
            .summary = "List what has outlived its namespace",
            .options = {{"--delete", "With --yes, delete them", &delete_},
                        {"-y,--yes", "Confirm --delete", &yes_},
                        {"--plan", "Only if the orphans are those of the list that printed this",
                         &digest_}},
            .has_name_output = true,
            .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    if (yes_ && !delete_) return Fail("--yes needs --delete", ExitCode::kUsage);
    const auto session = Session::Open(invocation);
    if (!session.ok()) return FailOn(session.status());
    const absl::StatusOr<OrphanReport> report =
        session->Call<OrphanReport>(FindOrphans, session->options());
    if (!report.ok()) return FailOn(report.status());
    const std::vector<Orphan>& orphans = report->orphans;
    std::vector<ObjectRef> objects;
    objects.reserve(orphans.size());
    for (const Orphan& orphan : orphans) objects.push_back(orphan.object);
    const bool is_stale = !digest_.empty() && !orphans.empty() && digest_ != DigestOf(objects);
    const bool acts = yes_ && !orphans.empty() && !is_stale;
    const SuggestedCommand command = {"nsctl", "orphans", "--delete", "--plan=" + DigestOf(objects),
                                      "--yes"};
    const std::string next_step =
        acts || orphans.empty() ? "" : PasteableCommand(command, invocation);
    absl::StatusOr<std::vector<Change>> changes = std::vector<Change>();
    if (acts) {
      ProgressDisplay display(invocation.settings.log_level);
      changes = session->Call<std::vector<Change>>(DeleteOrphans, orphans,
                                                   display.Follow(session->options()));
    }
    if (!changes.ok()) return FailOn(changes.status());

    if (invocation.json) {
      PrintJson({{"orphans", OrphansToJson(orphans)},
                 {"unreadable", ToJson(report->unreadable)},
                 {"changes", ToJson(*changes)},
                 {"next_step", next_step},
                 {"dangling", ToJson(report->dangling, invocation)},
                 {"unchecked", ToJson(report->unchecked)}});
    } else if (invocation.names_only) {
      acts ? PrintNames(*changes) : PrintNames(objects);
    } else {
      if (orphans.empty()) PrintLine("no orphans found");
      if (!acts) PrintOrphans(orphans);
      PrintChanges(*changes, "deleted");
      PrintUnreadable(report->unreadable);
      if (!next_step.empty()) {
        PrintLine("Nothing was changed. To delete just these:");
        PrintLine("  " + next_step);
      }
      PrintLostPodCures(orphans, invocation);
      PrintHeldOrphanCures(orphans, invocation);
      PrintDangling(*report, invocation);
    }
    if (is_stale) return Fail(kPlanHasChanged);
    const bool any_breaks = std::ranges::count(report->dangling, Fate::kBreaks, &Tie::fate) > 0;
    return ExitCodeFor(*changes, !report->unreadable.empty() || !next_step.empty() || any_breaks);
  }

 private:
  std::string digest_;
  bool delete_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeOrphansCommand() { return std::make_unique<OrphansCommand>(); }

}  // namespace nsctl::cli
