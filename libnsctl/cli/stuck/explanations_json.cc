#include <boost/json/object.hpp>

#include "../receipt_json.h"
#include "explanations.h"
#include "nsctl/names.h"
#include "nsctl/text.h"
#include "pasteable.h"
#include "ties_text.h"

namespace nsctl::cli {
namespace {

boost::json::value TimeOrNull(const std::optional<WallTime>& time) {
  if (!time) return nullptr;
  return boost::json::string(text::FormatTimestamp(*time));
}

}  // namespace

boost::json::array ToJson(const std::vector<Explanation>& explanations,
                          const Invocation& invocation) {
  boost::json::array list;
  for (const Explanation& explanation : explanations) {
    boost::json::array blockers;
    for (const Blocker& blocker : explanation.blockers) {
      blockers.push_back({{"kind", NameOf(blocker.kind)},
                          {"type", blocker.type},
                          {"name", blocker.name},
                          {"count", blocker.count},
                          {"finalizer", blocker.finalizer},
                          {"manager", blocker.manager},
                          {"node", blocker.node},
                          {"webhook", blocker.webhook},
                          {"service", blocker.service},
                          {"since", TimeOrNull(blocker.since)},
                          {"depends_on_itself", blocker.depends_on_itself},
                          {"message", blocker.message},
                          {"advice", blocker.advice},
                          {"next_step", PasteableCommand(blocker.next_step, invocation)},
                          {"last_resort", PasteableCommand(blocker.last_resort, invocation)},
                          {"cause", blocker.cause},
                          {"error", blocker.error}});
    }
    list.push_back(
        {{"name", explanation.name},
         {"state", NameOf(explanation.state)},
         {"deleted_at", TimeOrNull(explanation.deleted_at)},
         {"blockers", blockers},
         {"uid", explanation.uid},
         {"receipt",
          explanation.receipt ? boost::json::value(ToJson(*explanation.receipt)) : nullptr},
         {"ties", ToJson(explanation.ties, invocation)}});
  }
  return list;
}

}  // namespace nsctl::cli
