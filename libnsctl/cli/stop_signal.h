// Lets the main thread sleep until SIGTERM, SIGINT or the end of the work.
#pragma once

namespace nsctl::cli {

// From now on the first SIGTERM or SIGINT calls RequestStop. The same signal
// again ends the process at once.
void CatchStopSignals();

// Call it from any thread, after CatchStopSignals.
void RequestStop();

void WaitForStopRequest();

// The signal that asked for a stop, or 0.
int ReceivedStopSignal();

}  // namespace nsctl::cli
