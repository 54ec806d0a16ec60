// The wire under one request: carries the reply to the client, in order and late.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "nsctl/connection.h"

namespace nsctl::fake {

// No member calls the client before it has returned.
class ReplyChannel : public std::enable_shared_from_this<ReplyChannel> {
 public:
  ReplyChannel(std::shared_ptr<Clock> clock, Duration latency, Duration timeout,
               ResponseHandler handler);

  using Piece = std::variant<ResponseHead, std::string, absl::Status>;
  // A Status ends the reply, and whatever follows it is dropped.
  void Send(Piece piece);

  // Keeps `resource` until the channel is closed or severed.
  void Keep(Handle resource) { resources_.push_back(std::move(resource)); }

  // The client has hung up, or has had its last callback.
  void Close();
  // The server has gone away.
  void Sever();

  bool closed() const { return handler_ == nullptr; }
  bool severed() const { return severed_; }

 private:
  void ScheduleDelivery();
  void Deliver();
  void Finish(const absl::Status& status);

  std::shared_ptr<Clock> clock_;
  Duration latency_;
  std::shared_ptr<ResponseHandler> handler_;
  std::deque<std::pair<TimePoint, Piece>> in_transit_;
  bool ended_ = false;
  bool severed_ = false;
  std::vector<Handle> resources_;
  Handle delivery_;
  Handle deadline_;
};

}  // namespace nsctl::fake
