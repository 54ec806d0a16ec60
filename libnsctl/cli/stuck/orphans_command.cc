// `nsctl orphans`: objects that have outlived their namespace.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "../commands.h"
#include "../output.h"
#include "nsctl/orphans.h"
#include "pasteable.h"
#include "report.h"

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

boost::json::array OrphansToJson(const std::vector<Orphan>& orphans) {
  boost::json::array list;
  for (const Orphan& orphan : orphans) {
    boost::json::object entry = ToJson(orphan.object);
    entry["finalizers"] = boost::json::array(orphan.finalizers.begin(), orphan.finalizers.end());
    list.push_back(std::move(entry));
  }
  return list;
}

class OrphansCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "orphans",
            .summary = "List objects whose namespace no longer exists",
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
      changes = session->Call<std::vector<Change>>(DeleteOrphans, orphans, session->options());
    }
    if (!changes.ok()) return FailOn(changes.status());

    if (invocation.json) {
      PrintJson({{"orphans", OrphansToJson(orphans)},
                 {"unreadable", ToJson(report->unreadable)},
                 {"changes", ToJson(*changes)},
                 {"next_step", next_step}});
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
      PrintHeldOrphanCures(orphans, invocation);
    }
    if (is_stale) return Fail(kPlanHasChanged);
    return ExitCodeFor(*changes, !report->unreadable.empty() || !next_step.empty());
  }

 private:
  std::string digest_;
  bool delete_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeOrphansCommand() { return std::make_unique<OrphansCommand>(); }

}  // namespace nsctl::cli
