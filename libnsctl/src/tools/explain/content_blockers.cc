#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/strip.h"
#include "tools/explain/blockers.h"

namespace nsctl::tools {
namespace {

Blocker UndeletedContent(const Diagnosis& diagnosis, const Holding& holding) {
  const std::string type = holding.type->Name();
  Blocker blocker{
      .kind = BlockerKind::kContent,
      .type = type,
      .count = holding.undeleted.count,
      .message = fmt::format("{}: {} not deleted yet, such as {}", type, holding.undeleted.count,
                             holding.undeleted.samples[0].name)};
  const auto pods = diagnosis.holdings.find("pods");
  if (pods != diagnosis.holdings.end() && pods->second.count > pods->second.undeleted.count &&
      type != "pods") {
    blocker.advice = "These go once the pods have gone. To see those:";
    blocker.next_step = Kubectl({"get", "--namespace=" + diagnosis.name}, "pods");
  } else if (diagnosis.Has(BlockerKind::kObjectFinalizer)) {
    blocker.advice =
        "Leave these: the finalizers above may need them, and the namespace controller may be "
        "keeping them until then. To see its progress:";
    blocker.next_step = Kubectl({"describe"}, "namespaces/" + diagnosis.name);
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
         .advice = "Ask someone who may list them. The whole report:",
         .next_step = Kubectl({"get", "-o", "yaml"}, "namespaces/" + diagnosis.name),
         .cause = is_explained && type != "pods" ? "" : type + " remain"});
  }
}

}  // namespace

void AddContentBlockers(Diagnosis& diagnosis) {
  for (const auto& [type, holding] : diagnosis.holdings) {
    if (holding.undeleted.count == 0) continue;
    diagnosis.blockers.push_back(UndeletedContent(diagnosis, holding));
  }
  AddRecordedContent(diagnosis);
}

}  // namespace nsctl::tools
