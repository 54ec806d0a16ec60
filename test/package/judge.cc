// package_judge COMMAND...: succeeds if COMMAND, given a real apiserver in KUBECONFIG, removes a
// terminating namespace with all its content.
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "support/control_plane.h"
#include "support/leaks.h"

int main(int argc, char** argv) try {
  using namespace nsctl::test;
  ControlPlane plane;
  plane.admin().CreateE2eNamespaces({"shop"});
  plane.admin().DeleteNamespaces({"shop"});

  const Process contender(
      std::vector<std::string>(argv + 1, argv + argc),
      {.environment = {"KUBECONFIG=" + plane.Kubeconfig(Account::kController).string()}});
  if (plane.admin().WaitUntilGone({"shop"}) && ObjectsIn(plane.admin(), {"shop"}).empty()) return 0;
  std::cerr << "the namespace or some of its content remains\n" << contender.Stderr();
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
