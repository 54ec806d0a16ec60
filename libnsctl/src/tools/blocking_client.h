// Runs Tasks on the calling thread, over one Connection that all the steps of a command share.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "nsctl/blocking.h"
#include "tools/client.h"
#include "tools/metered_transport.h"

namespace nsctl::tools {

// A base, so that it is made before the Client that refers to it.
struct OwnedConnection {
  OwnedConnection(std::unique_ptr<EventLoop> opened, const ClientConfig& limits,
                  RequestTrace trace);

  std::unique_ptr<EventLoop> event_loop;
  std::shared_ptr<MeteredTransport> transport;
  kube::ApiClient api_client;
};

class BlockingClient : private OwnedConnection, public Client {
 public:
  static absl::StatusOr<std::unique_ptr<BlockingClient>> Open(const ClusterConfig& cluster,
                                                              const InspectOptions& options,
                                                              RequestTrace trace = nullptr);

  // Runs on the loop's connection.
  BlockingClient(std::unique_ptr<EventLoop> loop, const InspectOptions& options,
                 RequestTrace trace);

  Connection connection() const { return {event_loop->connection().clock, transport}; }
  EventLoop& loop() { return *event_loop; }
  std::int64_t requests() const { return transport->requests(); }

  // `task` must be one of this client.
  template <typename T>
  T Run(Task<T> task) {
    SetInterrupted(GaveUp());
    task.Start();
    loop().RunUntil([&] {
      if (GaveUp()) SetInterrupted(true);
      return task.done();
    });
    return task.await_resume();
  }

  // While the handle lives and `condition` holds, every wait ends at once, and requests fail with
  // DeadlineExceeded. It is asked after each callback on the strand.
  Handle GiveUpWhen(std::function<bool()> condition);
  // Likewise, once `timeout` has passed.
  Handle GiveUpAfter(Duration timeout);
  bool GaveUp() const;

  // Returns after `delay`, or sooner once `enough` holds.
  void Pause(Duration delay, const std::function<bool()>& enough = nullptr);

 private:
  std::list<std::function<bool()>> reasons_to_give_up_;
};

}  // namespace nsctl::tools
