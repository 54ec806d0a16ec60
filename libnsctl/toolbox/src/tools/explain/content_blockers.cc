#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/abbreviate.h"
#include "tools/explain/blockers.h"
#include "tools/recorded_errors.h"

namespace nsctl::tools {
namespace {

// A refusal by admission has a blocker of its own for as long as it lasts, and objects that merely
// outstay a pass are no error.
std::string UnexplainedFailure(const Diagnosis& diagnosis) {
  const std::string failure = diagnosis.Condition("NamespaceDeletionContentFailure");
  for (const char* known :
       {"webhook", "AdmissionPolicy", "unexpected items", "is forbidden: User"}) {
    if (failure.find(known) != std::string::npos) return {};
  }
  return text::Abbreviate(failure, 600);
}

void AddOversized(Diagnosis& diagnosis, const TypeContent& content) {
  if (!RecordsOversizedObject(diagnosis.object)) return;
  for (const auto& [finalizer, claimed] : content.claimed) {
    for (const Sample& sample : claimed.samples) {
      const std::string path = content.type->ObjectPath(diagnosis.name, sample.name);
      if (!IsTooLargeToMark(diagnosis.object, diagnosis.cluster.GetOrNull(path))) continue;
      Blocker& blocker = diagnosis.blockers.emplace_back(Blocker{
          .kind = BlockerKind::kObjectFinalizer,
          .type = content.type->Name(),
          .name = sample.name,
          .finalizer = finalizer,
          .message =
              fmt::format("{}/{} is too large for etcd to mark as deleted, as finalizer {} needs",
                          content.type->Name(), sample.name, finalizer),
          .advice = "Make it smaller or, to skip that finalizer's clean-up:",
          .next_step = {"nsctl", "unstick", diagnosis.Pinned(), "--finalizer=" + finalizer},
          .cause = "objects with finalizer " + finalizer + " are too large to mark as deleted"});
      Quote(diagnosis.RecordedFailure(), blocker);
    }
  }
}

Blocker UndeletedContent(const Diagnosis& diagnosis, const TypeContent& content) {
  const std::string type = content.type->Name();
  Blocker blocker{
      .kind = BlockerKind::kContent,
      .type = type,
      .count = content.undeleted.count,
      .message = fmt::format("{}: {} not deleted yet, such as {}", type, content.undeleted.count,
                             content.undeleted.samples[0].name)};
  const auto pods = diagnosis.contents.find("pods");
  if (pods != diagnosis.contents.end() && pods->second.count > pods->second.undeleted.count &&
      type != "pods") {
    blocker.advice = "These go once the pods have gone.";
  } else if (diagnosis.Has(BlockerKind::kObjectFinalizer)) {
    blocker.advice =
        "Leave these: the finalizers above may need them, and the namespace controller may be "
        "keeping them until then.";
  } else if (const std::string failure = UnexplainedFailure(diagnosis); !failure.empty()) {
    Quote(failure, blocker);
    blocker.advice =
        "Deleting them fails. Mend what the error names; the controller then tries again.";
    blocker.cause = CauseOfFailure(diagnosis);
  } else {
    blocker.advice = "A namespace controller deletes these.";
    SuggestSweep(diagnosis, "To do it from here:", blocker);
    if (!diagnosis.Has(BlockerKind::kAdmissionWebhook) &&
        !diagnosis.Has(BlockerKind::kAdmissionPolicy)) {
      blocker.cause = "objects have not been deleted yet";
    }
  }
  return blocker;
}

// For types that the user may not list, the controller's own account is all there is to go by.
void AddRecordedContent(Diagnosis& diagnosis) {
  const bool is_explained = diagnosis.Has(BlockerKind::kObjectFinalizer);
  for (const auto& [recorded, count] :
       RecordedCounts(diagnosis.Condition("NamespaceContentRemaining"), " has ")) {
    const std::string type(absl::StripSuffix(recorded, "."));
    if (!diagnosis.MayNotList(type)) continue;
    diagnosis.blockers.push_back(
        {.kind = BlockerKind::kContent,
         .type = type,
         .count = count,
         .message = fmt::format("the namespace controller last saw {} of type {}", count, type),
         .advice = "Ask again as someone who may list them.",
         .cause = is_explained && type != "pods" ? "" : type + " remain"});
  }
}

}  // namespace

// Without the namespace's name, the same failure reads the same everywhere.
std::string CauseOfFailure(const Diagnosis& diagnosis) {
  const std::string& ns = diagnosis.name;
  const std::string common = absl::StrReplaceAll(
      diagnosis.RecordedFailure(),
      {{"namespace: " + ns, "namespace"}, {"namespace \"" + ns + "\"", "namespace"}});
  return "the namespace controller reports: " + text::Abbreviate(common, 200);
}

void AddContentBlockers(Diagnosis& diagnosis) {
  for (const auto& [type, content] : diagnosis.contents) AddOversized(diagnosis, content);
  for (const auto& [type, content] : diagnosis.contents) {
    if (content.undeleted.count == 0) continue;
    diagnosis.blockers.push_back(UndeletedContent(diagnosis, content));
  }
  AddRecordedContent(diagnosis);
}

}  // namespace nsctl::tools
