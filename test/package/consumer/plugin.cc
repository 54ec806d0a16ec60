// A shared library that holds nsctl. It has the program's main, so loading it takes no more code.
#include "nsctl/controller.h"
#include "nsctl/version.h"

static_assert(NSCTL_VERSION_MAJOR > 0 || NSCTL_VERSION_MINOR >= 2);

int main() {
  nsctl::ControllerConfig config{.hold = nsctl::Duration::zero()};
  config.guard_reused_names = false;
  return nsctl::Controller::Start(nsctl::LoadKubeconfig().value(), config).value()->Wait().ok() ? 0
                                                                                                : 1;
}
