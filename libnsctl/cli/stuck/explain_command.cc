// `nsctl explain`: why is this namespace still here?
#include <algorithm>

#include "../commands.h"
#include "../output.h"
#include "explanations.h"
#include "nsctl/explain.h"
#include "report.h"

namespace nsctl::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "explain",
            .summary = "Name what blocks terminating namespaces; changes nothing",
            .options = {{"namespaces", "Default: every terminating one", &query_.names},
                        {"-l,--selector", "The terminating ones with these labels",
                         &query_.label_selector},
                        {"--detail", "An entry for each namespace, not each cause", &detail_}},
            .has_name_output = true,
            .settings = kForInspection};
  }

  ExitCode Run(const Invocation& invocation) override {
    const auto session = Session::Open(invocation);
    if (!session.ok()) return FailOn(session.status());
    query_.names = WithoutTypePrefix(query_.names);
    const auto explanations =
        session->Call<std::vector<Explanation>>(ExplainMatching, query_, session->options());
    if (!explanations.ok()) return FailOn(explanations.status());
    const auto is_stuck = [](const Explanation& explanation) {
      return explanation.state == Explanation::State::kTerminating;
    };
    if (invocation.json) {
      PrintJson(boost::json::object{{"namespaces", ToJson(*explanations, invocation)}});
    } else if (invocation.names_only) {
      for (const Explanation& explanation : *explanations) {
        if (is_stuck(explanation)) PrintLine("namespace/" + explanation.name);
      }
    } else if (explanations->empty()) {
      PrintLine("no namespace is terminating");
    } else if (detail_) {
      PrintInDetail(*explanations, invocation);
    } else {
      PrintByCause(*explanations, invocation);
    }
    return std::ranges::any_of(*explanations, is_stuck) ? ExitCode::kFindings : ExitCode::kSuccess;
  }

 private:
  NamespaceQuery query_;
  bool detail_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace nsctl::cli
