#include "delete_preview.h"

#include <fmt/format.h>

#include "../output.h"
#include "report.h"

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
                      const SideEffects& effects) {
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
             {"served_from_inside", ToJson(effects.served_from_inside)},
             {"retained_volumes", ToJson(effects.retained_volumes)},
             {"unchecked", ToJson(effects.unchecked)}});
}

void PrintPreviewText(const DeletionPreview& preview, const SideEffects& effects, bool drains) {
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
  for (const ObjectRef& object : effects.served_from_inside) {
    PrintProse(
        fmt::format("{}/{} would lose its server in {}", object.type, object.name, object.ns));
  }
  for (const ObjectRef& volume : effects.retained_volumes) {
    PrintProse(fmt::format("{}/{}, claimed from {}, would be retained", volume.type, volume.name,
                           volume.ns));
  }
  PrintUnreadable(preview.unreadable);
  PrintUnreadable(effects.unchecked, "may hide side effects");
}

}  // namespace

ExitCode PrintPreview(const Session& session, const DeletionPlan& plan,
                      const DeleteOptions& options, const Invocation& invocation) {
  const auto preview = session.Call<DeletionPreview>(PreviewDeletion, plan, options);
  if (!preview.ok()) return FailOn(preview.status());
  if (invocation.names_only) {
    for (const NamespaceRef& ns : plan.namespaces) PrintLine("namespace/" + ns.name);
  } else {
    const auto effects = session.Call<SideEffects>(FindSideEffects, plan, options);
    if (!effects.ok()) return FailOn(effects.status());
    invocation.json ? PrintPreviewJson(plan, *preview, *effects)
                    : PrintPreviewText(*preview, *effects, options.drain);
  }
  if (!preview->finalizers.empty() && !options.drain && options.on_warning) {
    options.on_warning(FinalizerWarning(preview->finalizers));
  }
  return ExitCodeFor({}, !preview->unreadable.empty());
}

std::string FinalizerWarning(const std::map<std::string, std::int64_t>& finalizers) {
  const std::size_t others = finalizers.size() - 1;
  return fmt::format(
      "objects carry finalizer {}{}. If its controller runs in these namespaces or needs their "
      "Secrets, they will stick; --drain prevents that",
      finalizers.begin()->first, others == 0 ? "" : " and " + Counted(others, "other"));
}

}  // namespace nsctl::cli
