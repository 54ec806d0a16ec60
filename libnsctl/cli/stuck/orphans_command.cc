// `nsctl orphans`: objects that have outlived their namespace.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "../commands.h"
#include "../output.h"
#include "pasteable.h"
#include "report.h"
#include "tools/orphans.h"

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
  std::map<std::string, std::set<std::string>> finalizers;
  for (const Orphan& orphan : orphans) {
    for (const std::string& name : orphan.finalizers) finalizers[orphan.object.ns].insert(name);
  }
  const auto print = [&](const SuggestedCommand& command) {
    PrintLine("  " + PasteableCommand(command, invocation));
  };
  for (const auto& [ns, names] : finalizers) {
    PrintLine(fmt::format(
        "Finalizers in {} can be removed only while it exists. Bring it back and delete it "
        "properly; unstick what their controllers then leave:",
        ns));
    print({"kubectl", "create", "namespace", ns});
    print({"nsctl", "delete", ns, "--timeout=30s"});
    for (const std::string& name : names) print({"nsctl", "unstick", ns, "--finalizer=" + name});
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
                        {"-y,--yes", "Confirm --delete", &yes_}},
            .has_name_output = true,
            .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    if (yes_ && !delete_) return Fail("--yes needs --delete", ExitCode::kUsage);
    const auto client = OpenClient(invocation);
    if (!client.ok()) return FailOn(client.status());
    const absl::StatusOr<OrphanReport> report = (*client)->Run(tools::FindOrphans(**client));
    if (!report.ok()) return FailOn(report.status());
    const std::vector<Orphan>& orphans = report->orphans;
    const bool acts = yes_ && !orphans.empty();
    const absl::StatusOr<std::vector<Change>> changes =
        acts ? (*client)->Run(tools::DeleteOrphans(**client, orphans)) : std::vector<Change>();
    if (!changes.ok()) return FailOn(changes.status());

    if (invocation.json) {
      PrintJson({{"orphans", OrphansToJson(orphans)},
                 {"unreadable", ToJson(report->unreadable)},
                 {"changes", ToJson(*changes)}});
    } else if (invocation.names_only) {
      PrintNames(*changes);
      for (const Orphan& orphan : orphans) {
        if (!acts) PrintNames(std::vector{orphan.object});
      }
    } else {
      if (orphans.empty()) PrintLine("no orphans found");
      if (!acts) PrintOrphans(orphans);
      PrintChanges(*changes, "deleted");
      PrintUnreadable(report->unreadable);
      if (!acts && !orphans.empty()) {
        PrintLine("Nothing was changed. To delete them:");
        PrintLine("  " + PasteableCommand({"nsctl", "orphans", "--delete", "--yes"}, invocation));
      }
      PrintHeldOrphanCures(orphans, invocation);
    }
    return ExitCodeFor(*changes, !report->unreadable.empty() || (!acts && !orphans.empty()));
  }

 private:
  bool delete_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeOrphansCommand() { return std::make_unique<OrphansCommand>(); }

}  // namespace nsctl::cli
