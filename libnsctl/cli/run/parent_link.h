// Ties the process to its parent through the pipe on standard input.
#pragma once

#include "absl/status/status.h"

namespace nsctl::cli {

// Calls RequestStop once the pipe's last writer has closed it, as the kernel does for a parent
// that dies. PR_SET_PDEATHSIG would not do: it fires when the parent's thread ends.
// InvalidArgument unless standard input is a pipe or a socket.
absl::Status StopWhenStdinCloses();

}  // namespace nsctl::cli
