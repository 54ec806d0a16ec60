// `nsctl delete`: deletes namespaces and sees them out.
#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "../commands.h"
#include "../output.h"
#include "absl/strings/ascii.h"
#include "nsctl/delete.h"
#include "report.h"

namespace nsctl::cli {
namespace {

// On standard error: a bar on a terminal, and otherwise a line for each change.
class ProgressDisplay {
 public:
  void Show(const DeleteProgress& progress) {
    std::string line = fmt::format("{}/{} gone", progress.gone, progress.total);
    if (progress.blocked > 0) line += fmt::format(", {} blocked", progress.blocked);
    if (!is_terminal_) return PrintNote(line);
    const std::string filled(kWidth * progress.gone / progress.total, '#');
    bar_ = fmt::format("[{:-<{}}] {}", filled, kWidth, line);
    Draw(bar_);
  }

  void Warn(const std::string& message) const {
    Draw("");
    PrintNote("nsctl: " + message);
    Draw(bar_);
  }

  void Draw(const std::string& bar) const {
    if (is_terminal_) std::cerr << "\r\x1b[K" + bar;
  }

 private:
  static constexpr std::size_t kWidth = 30;

  const bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  std::string bar_;
};

bool ConfirmDeletion(const DeletionPlan& plan, const std::string& server) {
  for (const NamespaceRef& ns : plan.namespaces) PrintNote("  " + ns.name);
  PrintNote(fmt::format("Delete these {} namespaces on {}, with everything in them? [y/N]",
                        plan.namespaces.size(), server));
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes";
}

boost::json::array AbsentToJson(const DeletionPlan& plan) {
  return boost::json::array(plan.absent.begin(), plan.absent.end());
}

ExitCode PreviewOnly(const Invocation& invocation, const DeletionPlan& plan,
                     const DeleteOptions& options) {
  const auto preview = PreviewDeletion(invocation.cluster, plan, options);
  if (!preview.ok()) return FailOn(preview.status());
  if (invocation.json) {
    boost::json::array namespaces;
    for (const auto& [ns, counts] : preview->objects) {
      namespaces.push_back(
          {{"name", ns}, {"objects", boost::json::object(counts.begin(), counts.end())}});
    }
    PrintJson({{"namespaces", namespaces},
               {"absent", AbsentToJson(plan)},
               {"unreadable", ToJson(preview->unreadable)}});
  } else {
    for (const auto& [ns, counts] : preview->objects) {
      PrintLine(
          fmt::format("namespace {} would be deleted{}", ns, counts.empty() ? "" : ", with:"));
      for (const auto& [type, count] : counts) PrintLine(fmt::format("{:>8} {}", count, type));
    }
    PrintUnreadable(preview->unreadable);
  }
  return ExitCodeFor({}, !preview->unreadable.empty());
}

std::vector<Explanation> ExplainPending(const Invocation& invocation,
                                        const std::vector<Change>& changes) {
  std::vector<std::string> pending;
  for (const Change& change : changes) {
    if (change.result == Change::Result::kPending) pending.push_back(change.object.name);
  }
  if (pending.empty()) return {};
  auto explanations = Explain(invocation.cluster, pending, InspectOptionsOf(invocation));
  if (explanations.ok()) return *std::move(explanations);
  Fail(explanations.status());
  return {};
}

ExitCode DeleteAndReport(const Invocation& invocation, const DeletionPlan& plan,
                         DeleteOptions options) {
  ProgressDisplay display;
  options.on_progress = [&display](const DeleteProgress& progress) { display.Show(progress); };
  options.on_warning = [&display](const std::string& message) { display.Warn(message); };
  const auto changes = DeleteNamespaces(invocation.cluster, plan, options);
  display.Draw("");
  if (!changes.ok()) return FailOn(changes.status());

  const std::vector<Explanation> stuck = ExplainPending(invocation, *changes);
  if (invocation.json) {
    PrintJson({{"changes", ToJson(*changes)},
               {"absent", AbsentToJson(plan)},
               {"stuck", ToJson(stuck, invocation)}});
  } else {
    PrintChanges(*changes, "deleted");
    PrintExplanations(stuck, invocation);
  }
  return ExitCodeFor(*changes, /*partial=*/false);
}

class DeleteCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "delete",
            .summary = "Delete namespaces, empty them, and wait until they are gone",
            .options = {{"namespaces", "The namespaces to delete", &query_.names},
                        {"-l,--selector", "Delete those with these labels", &query_.label_selector},
                        {"--dry-run", "Only show what would go", &dry_run_},
                        {"--yes", "Do not ask before deleting by selector", &yes_},
                        {"--timeout", "Then explain what is left; 0 waits for ever",
                         &options_.timeout}},
            .settings = kForDelete};
  }

  ExitCode Run(const Invocation& invocation) override {
    options_.controller = invocation.settings.controller;
    options_.protected_namespaces = invocation.settings.protected_namespaces;
    const absl::StatusOr<DeletionPlan> plan = PlanDeletion(invocation.cluster, query_, options_);
    if (!plan.ok()) return FailOn(plan.status());
    for (const std::string& name : plan->absent) Fail("namespace " + name + " does not exist");

    if (!query_.label_selector.empty()) {
      if (plan->namespaces.empty()) {
        PrintNote("no namespace matches the selector");
      } else if (!dry_run_ && !yes_ && !ConfirmDeletion(*plan, invocation.cluster.server)) {
        return Fail("not confirmed, so nothing was deleted; --yes skips the question");
      }
    }
    const ExitCode code = dry_run_ ? PreviewOnly(invocation, *plan, options_)
                                   : DeleteAndReport(invocation, *plan, options_);
    return plan->absent.empty() ? code : ExitCode::kFailure;
  }

 private:
  NamespaceQuery query_;
  DeleteOptions options_;
  bool dry_run_ = false;
  bool yes_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDeleteCommand() { return std::make_unique<DeleteCommand>(); }

}  // namespace nsctl::cli
