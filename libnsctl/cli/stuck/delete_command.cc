// `nsctl delete`: deletes namespaces and sees them out.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <thread>

#include "../commands.h"
#include "../output.h"
#include "../receipt_json.h"
#include "../stop_signal.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "delete_preview.h"
#include "explanations.h"
#include "late_object_check.h"
#include "manifest_names.h"
#include "nsctl/delete.h"
#include "nsctl/text.h"
#include "progress_display.h"
#include "report.h"
#include "ties_text.h"

namespace nsctl::cli {
namespace {

constexpr std::size_t kMostBytesOfNames = std::size_t{16} << 20;

// "context prod at https://example.com:6443".
std::string DescribeTarget(const ClusterConfig& cluster) {
  return (cluster.context.empty() ? "" : "context " + cluster.context + " at ") + cluster.server;
}

// Those with one reason share a line.
void TellOfSkipped(const std::vector<Change>& skipped, const Invocation& invocation) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Change& change : skipped) by_reason[change.detail].push_back(change.object.name);
  for (const auto& [why, names] : by_reason) {
    Inform(invocation, names.size() == 1
                           ? fmt::format("namespace {} is skipped: {}", names[0], why)
                           : fmt::format("{} namespaces ({}) are skipped: each{}", names.size(),
                                         FirstFew(names, 3), why.substr(why.find(' '))));
  }
}

void WarnOfTies(const absl::StatusOr<SideEffects>& effects, ProgressDisplay& display) {
  if (!effects.ok()) {
    return display.Warn("cannot look for side effects: " + std::string(effects.status().message()));
  }
  for (const std::string& line : SummarizeTies(effects->ties)) display.Warn(line);
  if (!effects->unchecked.empty()) display.Warn(DescribeUnchecked(effects->unchecked));
}

bool ConfirmDeletion(const DeletionPlan& plan) {
  for (const NamespaceRef& ns : plan.namespaces) PrintNote("  " + ns.name);
  PrintNote(fmt::format("Delete these {} namespaces, with everything in them? [y/N]",
                        plan.namespaces.size()));
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes";
}

class DeleteCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {
        .name = "delete",
        .summary = "Delete namespaces, empty them, and wait until they are gone",
        .options =
            {{"namespaces", "NAME, NAME@UID, namespace/NAME, or - to read them from stdin",
              &operands_},
             {.names = "-f,--filename",
              .help = "Delete the Namespaces in this manifest or folder; - is stdin",
              .target = &manifests_,
              .takes_files = true},
             {"-l,--selector", "Delete those with these labels", &query_.label_selector},
             {"--older-than", "Only those created longer ago", &options_.older_than},
             {"--max", "Refuse to begin more than this many deletions", &max_},
             {"--skip-protected", "Let a selector pass over protected matches",
              &options_.skip_protected},
             {"--ignore-not-found", "A name that does not exist is no error", &ignore_not_found_},
             {.names = "--dry-run",
              .help = "Only show what would go; =client and =server are the same",
              .target = &dry_run_,
              .value_is_optional = true},
             {"--now", "Clear them during the hold, and give their pods 1s", &now_},
             {"--drain", "First delete the objects that operators finalize, and wait for them",
              &options_.drain},
             {"-y,--yes", "Do not ask before deleting by selector", &yes_},
             {"--wait", "Sweep them and wait until they are gone", &options_.wait},
             {"--timeout", "Then explain what is left; 0 waits for ever", &options_.timeout}},
        .has_name_output = true,
        .settings = kForDelete};
  }

  ExitCode Run(const Invocation& invocation) override {
    const ExitCode code = RunConnected(invocation);
    if (!to_check_again_.empty()) DetachLateObjectCheck(to_check_again_, logged_in_, invocation);
    // A shell must still see that the command died of the signal.
    if (const int signal = ReceivedStopSignal(); signal != 0) std::raise(signal);
    return code;
  }

 private:
  ExitCode RunConnected(const Invocation& invocation) {
    bool dry_run = dry_run_ == "client" || dry_run_ == "server";
    if (!dry_run && !dry_run_.empty() && dry_run_ != "none" && !Assign(&dry_run, dry_run_).ok()) {
      return Fail(fmt::format("--dry-run: \"{}\" is not client, server or none", dry_run_),
                  ExitCode::kUsage);
    }
    if (!max_.empty() && !absl::SimpleAtoi(max_, &options_.max_namespaces.emplace())) {
      return Fail(fmt::format("--max: \"{}\" is not a count", max_), ExitCode::kUsage);
    }
    if (now_ && !options_.wait) {
      return Fail(
          "--now needs --wait, since this command does the clearing; or label the namespaces "
          "nsctl/disposable=true",
          ExitCode::kUsage);
    }
    // Whoever names a namespace wants that one gone. A sweep must not wait for old trouble.
    options_.wait_for_stuck = query_.label_selector.empty() &&
                              options_.older_than == Duration::zero() &&
                              std::ranges::count(operands_, "-") == 0;
    ProgressDisplay display(invocation.settings.log_level);
    options_.controller = invocation.settings.controller;
    options_.controller.all_disposable = now_;
    options_.on_warning = [&display](const std::string& message) { display.Warn(message); };
    options_.explain = !invocation.names_only;
    const auto session = Session::Open(invocation);
    if (!session.ok()) return FailOn(session.status());
    const absl::StatusOr<DeletionPlan> plan = Plan(*session);
    if (!plan.ok()) return FailOn(plan.status());
    TellOfSkipped(plan->skipped, invocation);
    const bool lacks_some = !plan->absent.empty() && !ignore_not_found_;
    for (const std::string& name : plan->absent) {
      if (lacks_some) Fail("namespace " + name + " does not exist");
    }

    const bool selects = !query_.label_selector.empty();
    if (selects && plan->namespaces.empty() && plan->skipped.empty()) {
      Inform(invocation, "no namespace matches the selector");
    }
    const bool acts = !dry_run && !plan->namespaces.empty();
    const bool asks = acts && selects && !yes_;
    const bool warns = acts && invocation.settings.log_level <= LogLevel::kWarning;
    if (asks || (!plan->namespaces.empty() && invocation.settings.log_level <= LogLevel::kInfo)) {
      PrintNote(fmt::format("{} chosen in {}", Counted(std::ssize(plan->namespaces), "namespace"),
                            DescribeTarget(invocation.cluster)));
    }
    if (warns) WarnOfTies(session->Call<SideEffects>(FindSideEffects, *plan, options_), display);
    const auto warn = [&display](const absl::StatusOr<DeletionPreview>& preview) {
      if (!preview.ok()) return;
      if (!preview->finalizers.empty()) display.Warn(FinalizerWarning(preview->finalizers));
      for (const Change& change : preview->failing) display.Warn(DescribeFailing(change));
    };
    // With no guards, which the deletion checks itself.
    const DeleteOptions to_count{
        {.client = options_.controller.client, .discovery = options_.controller.discovery}};
    // Where nothing depends on the warning, it is found out during the hold.
    Handle counting;
    if (warns && !options_.drain) {
      if (asks || !options_.wait) {
        warn(session->Call<DeletionPreview>(PreviewDeletion, *plan, to_count));
      } else {
        counting = PreviewDeletion(session->connection(), *plan, to_count, warn);
      }
    }
    if (asks && !ConfirmDeletion(*plan)) {
      return Fail("not confirmed, so nothing was deleted; --yes skips the question");
    }
    const ExitCode code = dry_run ? PrintPreview(*session, *plan, options_, invocation)
                                  : DeleteAndReport(*session, *plan, display, invocation);
    return lacks_some ? ExitCode::kFailure : code;
  }

  absl::StatusOr<DeletionPlan> Plan(const Session& session) {
    // `nsctl delete ns shop`, from a hand that is used to kubectl.
    const bool selects = !query_.label_selector.empty();
    std::string type_word;
    if (operands_.size() > (selects ? 0 : 1) && IsNamespaceTypeName(operands_.front())) {
      type_word = operands_.front();
      operands_.erase(operands_.begin());
    }
    if (!type_word.empty() && !selects) {
      const auto found = session.Call<std::vector<Explanation>>(Explain, std::vector{type_word},
                                                                session.options());
      if (!found.ok() || found->front().state != Explanation::State::kAbsent) {
        return absl::InvalidArgumentError(fmt::format(
            "\"{0}\" may be a namespace's name; leave it out, or write namespace/{0}", type_word));
      }
    }
    if (!manifests_.empty()) {
      if (selects || !operands_.empty())
        return absl::InvalidArgumentError("-f goes with neither names nor a label selector");
      absl::StatusOr<std::vector<std::string>> names = NamespacesInManifests(manifests_);
      if (!names.ok()) return names.status();
      operands_ = *std::move(names);
    }
    if (std::erase(operands_, "-") > 0) {
      if (selects) return absl::InvalidArgumentError("give either namespaces or a label selector");
      const absl::StatusOr<std::string> names = text::ReadText("-", kMostBytesOfNames);
      if (!names.ok()) return absl::InvalidArgumentError(names.status().message());
      for (const auto word : absl::StrSplit(*names, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()))
        operands_.emplace_back(word);
      if (operands_.empty()) return DeletionPlan();
    }
    query_.names = WithoutTypePrefix(operands_);
    return session.Call<DeletionPlan>(PlanDeletion, query_, options_);
  }

  ExitCode DeleteAndReport(const Session& session, const DeletionPlan& plan,
                           ProgressDisplay& display, const Invocation& invocation) {
    CatchStopSignals();
    const std::stop_source interruption;
    const std::jthread waker([source = interruption]() mutable {
      WaitForStopRequest();
      source.request_stop();
    });
    const absl::Cleanup end_waker = RequestStop;
    options_.stop = interruption.get_token();
    options_.on_progress = std::bind_front(&ProgressDisplay::Show, &display);
    options_.on_objects = std::bind_front(&ProgressDisplay::SetObjects, &display);
    const TimePoint started_at = std::chrono::steady_clock::now();
    const auto report = session.Call<DeletionReport>(DeleteNamespaces, plan, options_);
    const Duration duration = std::chrono::steady_clock::now() - started_at;
    display.Clear();
    if (!report.ok()) return FailOn(report.status());
    to_check_again_ = report->need_last_look;
    // A job may remove its token file or key as soon as the command returns.
    logged_in_ = session.WithCredentialInHand();

    if (invocation.json) {
      boost::json::array changes = ToJson(report->changes);
      for (boost::json::value& change : changes) {
        const auto took = report->durations.find(change.at("name").as_string().c_str());
        boost::json::value& seconds = change.as_object()["duration_seconds"];
        if (took != report->durations.end()) seconds = InSeconds(took->second);
      }
      PrintJson({{"changes", changes},
                 {"absent", boost::json::array(plan.absent.begin(), plan.absent.end())},
                 {"stuck", ToJson(report->stuck, invocation)},
                 {"drained", ToJson(report->drained)},
                 {"duration_seconds", InSeconds(duration)},
                 {"requests", session.requests()},
                 {"interrupted", ReceivedStopSignal() != 0},
                 {"stuck_before",
                  boost::json::array(report->stuck_before.begin(), report->stuck_before.end())},
                 {"context", invocation.cluster.context},
                 {"server", invocation.cluster.server}});
    } else if (invocation.names_only) {
      PrintNames(report->drained);
      PrintNames(report->changes, /*pending_is_done=*/!options_.wait);
    } else {
      PrintChanges(report->drained, "deleted");
      std::vector<Change> own = report->changes;
      std::erase_if(own, [&](const Change& change) {
        return report->stuck_before.contains(change.object.name);
      });
      PrintChanges(own, "deleted");
      if (!report->stuck_before.empty()) {
        PrintProse(fmt::format("stuck before this began, and not waited for: {}",
                               fmt::join(report->stuck_before, ", ")));
      }
      PrintByCause(report->stuck, invocation);
      if (report->drain_ran_out_of_time && ReceivedStopSignal() == 0) {
        PrintProse(
            "Check that the finalizers' controllers run, then drain again. If one is gone for "
            "good, delete without --drain; `nsctl explain` then shows how to skip its clean-up.",
            /*indent=*/0);
      }
    }
    if (report->drain_ran_out_of_time) return ExitCode::kFindings;
    const ExitCode code = ExitCodeFor(report->changes, /*partial=*/false);
    return code == ExitCode::kFindings && !options_.wait ? ExitCode::kSuccess : code;
  }

  std::vector<std::string> operands_;
  std::vector<std::string> manifests_;
  NamespaceQuery query_;
  DeleteOptions options_;
  std::vector<NamespaceRef> to_check_again_;
  ClusterConfig logged_in_;
  std::string dry_run_;
  std::string max_;
  bool ignore_not_found_ = false;
  bool yes_ = false;
  bool now_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDeleteCommand() { return std::make_unique<DeleteCommand>(); }

}  // namespace nsctl::cli
