#include "delete_preview.h"

#include <fmt/format.h>

#include "../output.h"
#include "report.h"
#include "ties_text.h"

namespace nsctl::cli {
namespace {

using Counts = std::map<std::string, std::int64_t>;

Counts TotalsByType(const DeletionPreview& preview) {
  Counts totals;
  for (const auto& [ns, counts] : preview.objects) {
    for (const auto& [type, count] : counts) totals[type] += count;
  }
  return totals;
}

void PrintPreviewJson(const DeletionPlan& plan, const DeletionPreview& preview,
                      const SideEffects& effects, const std::vector<Change>& refused,
                      const Invocation& invocation) {
  const auto as_json = [](const Counts& counts) {
    return boost::json::object(counts.begin(), counts.end());
  };
  boost::json::array namespaces;
  for (const auto& [ns, counts] : preview.objects) {
    namespaces.push_back({{"name", ns}, {"objects", as_json(counts)}});
  }
  PrintJson({{"namespaces", namespaces},
             {"absent", boost::json::array(plan.absent.begin(), plan.absent.end())},
             {"unreadable", ToJson(preview.unreadable)},
             {"totals", as_json(TotalsByType(preview))},
             {"finalizers", as_json(preview.finalizers)},
             {"failing", ToJson(preview.failing)},
             {"served_from_inside", ToJson(effects.served_from_inside)},
             {"retained_volumes", ToJson(effects.retained_volumes)},
             {"unchecked", ToJson(effects.unchecked)},
             {"ties", ToJson(effects.ties, invocation)},
             {"refused", ToJson(refused)}});
}

void PrintPreviewText(const DeletionPreview& preview, const SideEffects& effects,
                      const std::vector<Change>& refused, bool drains) {
  for (const Change& change : refused)
    PrintProse(Label(change.object) + " would be refused: " + change.detail);
  std::int64_t total = 0;
  for (const auto& [ns, counts] : preview.objects) {
    PrintLine(fmt::format("namespace {} would be deleted{}", ns, counts.empty() ? "" : ", with:"));
    for (const auto& [type, count] : counts) {
      PrintLine(fmt::format("{:>8} {}", count, type));
      total += count;
    }
  }
  PrintLine(fmt::format("in all: {} in {}{}", Counted(total, "object"),
                        Counted(std::ssize(preview.objects), "namespace"),
                        preview.unreadable.empty() ? "" : ", of the types that could be read"));
  for (const auto& [finalizer, count] : preview.finalizers) {
    PrintProse(fmt::format("finalizer {} is on {}{}", finalizer, Counted(count, "object"),
                           drains ? ", which would go first" : ""));
  }
  for (const Change& change : preview.failing) PrintProse(DescribeFailing(change));
  for (const Tie& tie : effects.ties) PrintProse(DescribeTie(tie));
  PrintUnreadable(preview.unreadable);
  if (!effects.unchecked.empty()) PrintProse(DescribeUnchecked(effects.unchecked));
}

}  // namespace

ExitCode PrintPreview(const Session& session, DeletionPlan plan, const DeleteOptions& options,
                      const Invocation& invocation) {
  auto refused = session.Call<std::vector<Change>>(RehearseDeletion, plan, options);
  if (!refused.ok()) return FailOn(refused.status());
  std::erase_if(*refused,
                [](const Change& change) { return change.result == Change::Result::kDone; });
  for (const Change& change : *refused) {
    std::erase_if(plan.namespaces,
                  [&change](const NamespaceRef& ns) { return ns.uid == change.object.uid; });
  }
  const auto preview = session.Call<DeletionPreview>(PreviewDeletion, plan, options);
  if (!preview.ok()) return FailOn(preview.status());
  if (invocation.names_only) {
    for (const NamespaceRef& ns : plan.namespaces) PrintLine("namespace/" + ns.name);
    PrintNames(*refused);
  } else {
    const auto effects = session.Call<SideEffects>(FindSideEffects, plan, options);
    if (!effects.ok()) return FailOn(effects.status());
    invocation.json ? PrintPreviewJson(plan, *preview, *effects, *refused, invocation)
                    : PrintPreviewText(*preview, *effects, *refused, options.drain);
  }
  if (!preview->finalizers.empty() && !options.drain && options.on_warning) {
    options.on_warning(FinalizerWarning(preview->finalizers));
  }
  return ExitCodeFor(*refused, !preview->unreadable.empty());
}

std::string DescribeFailing(const Change& change) {
  return Label(change.object) + " is stuck already: " + change.detail;
}

std::string FinalizerWarning(const std::map<std::string, std::int64_t>& finalizers) {
  const std::size_t others = finalizers.size() - 1;
  return fmt::format(
      "objects carry finalizer {}{}. If its controller runs in these namespaces or needs their "
      "Secrets, they will stick; --drain prevents that. Either way, its clean-up can reach beyond "
      "them",
      finalizers.begin()->first, others == 0 ? "" : " and " + Counted(others, "other"));
}

}  // namespace nsctl::cli
