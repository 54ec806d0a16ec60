// Deletes one namespace of the current kubeconfig's cluster. It links only nsctl::controller.
#include <future>
#include <iostream>

#include "nsctl/controller.h"
#include "nsctl/text.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: delete_one_namespace NAME\n";
    return 2;
  }
  const absl::StatusOr<nsctl::ClusterConfig> cluster = nsctl::LoadKubeconfig();
  const auto controller = cluster.ok()
                              ? nsctl::Controller::Start(*cluster, {.only_requested = true})
                              : cluster.status();
  if (!controller.ok()) {
    std::cerr << controller.status() << '\n';
    return 1;
  }

  std::promise<absl::StatusOr<nsctl::Explanation>> answer;
  const nsctl::Handle call =
      (*controller)->Delete({argv[1]}, std::chrono::minutes(1), [&answer](auto given) {
        answer.set_value(std::move(given));
      });
  const absl::StatusOr<nsctl::Explanation> result = answer.get_future().get();
  if (!result.ok()) {
    std::cerr << nsctl::text::Printable(result.status().ToString()) << '\n';
    return 1;
  }
  for (const nsctl::Blocker& blocker : result->blockers)
    std::cout << nsctl::text::Printable(blocker.message) << '\n';
  return result->state == nsctl::Explanation::State::kAbsent ? 0 : 3;
}
