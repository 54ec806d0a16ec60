#include "harness/attribution.h"

#include <algorithm>

#include "common/fields.h"
#include "common/request.h"
#include "fmt/format.h"
#include "nsctl/text.h"

namespace nsctl::bench {

Attribution::Attribution(Client& client, const std::string& selector)
    : client_(client),
      watch_(client.operations().connection(),
             JsonRequest(Method::kGet,
                         "/api/v1/namespaces?labelSelector=" + text::PercentEncode(selector)),
             Watch::OnFault::kStartOver, [this](const boost::json::value& ns, bool gone) {
               if (gone) gone_[StringAt(ns, "/metadata/name")] = SignsIn(ns);
             }) {}

Attribution::Signs Attribution::SignsIn(const boost::json::value& last_state) {
  std::map<std::string, std::string> conditions;
  for (const boost::json::value& condition : ItemsAt(last_state, "/status/conditions"))
    conditions[StringAt(condition, "/type")] = StringAt(condition, "/status");
  std::set<std::string> writers;
  for (const boost::json::value& entry : ItemsAt(last_state, "/metadata/managedFields")) {
    if (FieldAt(entry, "/fieldsV1/f:status/f:conditions") != nullptr)
      writers.insert(StringAt(entry, "/manager"));
  }
  const bool nsctl_wrote = writers.contains("nsctl");
  const bool only_nsctl_wrote = nsctl_wrote && writers.size() == 1;
  // Stock reports that nothing remains and nothing failed, and then finalizes.
  const bool is_reported_empty = conditions["NamespaceContentRemaining"] == "False" &&
                                 conditions["NamespaceDeletionContentFailure"] == "False" &&
                                 conditions["NamespaceDeletionDiscoveryFailure"] == "False";
  // That report is lost if it conflicts with nsctl's word that it leaves the namespace to stock.
  const bool is_left_to_stock = conditions["NamespaceDeletionLeftToStock"] == "True";
  return {.of_stocks_finalize = is_left_to_stock || (is_reported_empty && !only_nsctl_wrote),
          .of_an_nsctl = nsctl_wrote};
}

std::string Attribution::AddTo(Result::Run& run, const std::vector<std::string>& namespaces,
                               const std::optional<std::set<std::string>>& by_this_nsctl) {
  const auto seen = [&] {
    return std::ranges::count_if(namespaces, [&](const auto& ns) { return gone_.contains(ns); });
  };
  // This watch may be a moment behind the one that timed them.
  client_.RunUntil([&] { return seen() >= std::ssize(run.gone_after); }, std::chrono::seconds(10));
  int ours = 0;
  int stocks = 0;
  int others = 0;
  int helped = 0;
  for (const std::string& ns : namespaces) {
    const auto signs = gone_.find(ns);
    if (by_this_nsctl && by_this_nsctl->contains(ns)) {
      ++ours;
    } else if (signs != gone_.end()) {
      ++(signs->second.of_stocks_finalize ? stocks : others);
      helped += signs->second.of_an_nsctl ? 1 : 0;
    }
  }
  if (by_this_nsctl) run.figures[kFinalizedByThisNsctl] = ours;
  run.figures[kFinalizedByStock] = stocks;
  run.figures[kFinalizedByAnother] = others;

  constexpr const char* kCure =
      "An nsctl that is installed stays out of the race with --namespace-selector='!nsctl-bench'";
  if (others > 0) {
    return fmt::format(
        "another controller seems to have finalized {} of its {} namespaces, so these figures are "
        "not {} alone. {}",
        others, namespaces.size(), by_this_nsctl ? "this nsctl's" : "stock's", kCure);
  }
  if (by_this_nsctl || helped == 0) return "";
  return fmt::format(
      "an nsctl worked on {} of its {} namespaces, so these figures are not stock's alone. {}",
      helped, namespaces.size(), kCure);
}

}  // namespace nsctl::bench
