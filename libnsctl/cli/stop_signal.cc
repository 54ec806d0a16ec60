// A handler rather than sigwait: a blocked signal would stay blocked in the
// credential plugins that this process starts.
#include "stop_signal.h"

#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace nsctl::cli {
namespace {

// Posting it is one of the few things that a signal handler may do.
sem_t stop_requests;
std::atomic<int> received_signal = 0;

}  // namespace

void CatchStopSignals() {
  sem_init(&stop_requests, /*pshared=*/0, /*value=*/0);
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    received_signal = signal;
    RequestStop();
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
}

void RequestStop() { sem_post(&stop_requests); }

int ReceivedStopSignal() { return received_signal; }

void WaitForStopRequest() {
  while (sem_wait(&stop_requests) != 0 && errno == EINTR) {
  }
}

}  // namespace nsctl::cli
