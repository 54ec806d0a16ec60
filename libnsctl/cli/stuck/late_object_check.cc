#include "late_object_check.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "../output.h"
#include "nsctl/orphans.h"
#include "report.h"

namespace nsctl::cli {
namespace {

// Past RemoveLateObjects's own limit, in case a name lookup hangs.
constexpr std::chrono::minutes kLongestLife(6);

[[noreturn]] void CheckAndExit(const std::vector<NamespaceRef>& namespaces,
                               const ClusterConfig& cluster, const ControllerConfig& config) {
  prctl(PR_SET_NAME, "nsctl-late-obj");
  for (const int signal : {SIGINT, SIGTERM, SIGALRM}) std::signal(signal, SIG_DFL);
  alarm(std::chrono::ceil<std::chrono::seconds>(config.orphan_check_delay + kLongestLife).count());

  _exit(RemoveLateObjects(cluster, namespaces, config).ok() ? 0 : 1);
}

}  // namespace

// A fork with no exec, since the kubeconfig may have been a pipe, or be about to be removed.
void DetachLateObjectCheck(const std::vector<NamespaceRef>& namespaces,
                           const ClusterConfig& cluster, const Invocation& invocation) {
  // The arguments may hold a token, and anyone can read them. They lie one after another.
  char* const title = invocation.argv.front();
  const std::size_t room = invocation.argv.back() + std::strlen(invocation.argv.back()) - title;
  std::strncpy(title, "nsctl late-object-check", room);
  const pid_t child = fork();
  if (child == 0) {
    closefrom(STDERR_FILENO + 1);
    // Out of the caller's session before the caller can end. daemon() then forks and exits.
    if (setsid() < 0 || daemon(/*nochdir=*/1, /*noclose=*/0) != 0) _exit(1);
    CheckAndExit(namespaces, cluster, invocation.settings.controller);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || status != 0) {
    Fail("cannot start the look for late objects; run `nsctl orphans` in a minute");
  } else {
    Inform(invocation,
           "a webhook may have stalled a create; a background process removes what lands");
  }
}

}  // namespace nsctl::cli
