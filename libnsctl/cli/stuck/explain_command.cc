// `nsctl explain`: why is this namespace still here?
#include <algorithm>

#include "../commands.h"
#include "../output.h"
#include "report.h"

namespace nsctl::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "explain",
            .summary = "Name what holds terminating namespaces; changes nothing",
            .options = {{"namespaces", "Default: every terminating one", &namespaces_}},
            .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    const auto explanations =
        Explain(invocation.cluster, namespaces_, InspectOptionsOf(invocation));
    if (!explanations.ok()) return FailOn(explanations.status());
    if (invocation.json) {
      PrintJson(boost::json::object{{"namespaces", ToJson(*explanations, invocation)}});
    } else if (explanations->empty()) {
      PrintLine("no namespace is terminating");
    } else {
      PrintExplanations(*explanations, invocation);
    }
    const bool stuck = std::ranges::count(*explanations, Explanation::State::kTerminating,
                                          &Explanation::state) > 0;
    return stuck ? ExitCode::kFindings : ExitCode::kSuccess;
  }

 private:
  std::vector<std::string> namespaces_;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace nsctl::cli
