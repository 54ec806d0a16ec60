#include "last_look.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "../output.h"
#include "nsctl/orphans.h"
#include "report.h"

namespace nsctl::cli {
namespace {

// Past RemoveLateObjects's own limit, in case a credential plugin hangs.
constexpr std::chrono::minutes kLongestLife(6);

[[noreturn]] void LookAndExit(const std::vector<NamespaceRef>& namespaces,
                              const Invocation& invocation) {
  const ControllerConfig& config = invocation.settings.controller;
  for (const int signal : {SIGINT, SIGTERM, SIGALRM}) std::signal(signal, SIG_DFL);
  alarm(std::chrono::ceil<std::chrono::seconds>(config.orphan_check_delay + kLongestLife).count());
  ClusterConfig cluster = invocation.cluster;
  if (cluster.exec) cluster.exec->interactive = false;
  _exit(RemoveLateObjects(cluster, namespaces, config).ok() ? 0 : 1);
}

}  // namespace

// A fork with no exec, since the kubeconfig may have been a pipe, or be about to be removed.
void DetachLastLook(const std::vector<NamespaceRef>& namespaces, const Invocation& invocation) {
  // They may hold a token, and anyone can read them.
  for (char* argument : invocation.argv.subspan(1)) std::memset(argument, 0, std::strlen(argument));
  const pid_t child = fork();
  if (child == 0) {
    closefrom(STDERR_FILENO + 1);
    // Out of the caller's session before the caller can end. daemon() then forks and exits.
    if (setsid() < 0 || daemon(/*nochdir=*/1, /*noclose=*/0) != 0) _exit(1);
    LookAndExit(namespaces, invocation);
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
