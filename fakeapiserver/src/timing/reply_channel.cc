#include "timing/reply_channel.h"

namespace nsctl::fake {

ReplyChannel::ReplyChannel(std::shared_ptr<Clock> clock, Duration latency, Duration timeout,
                           ResponseHandler handler)
    : clock_(std::move(clock)),
      latency_(latency),
      handler_(std::make_shared<ResponseHandler>(std::move(handler))),
      deadline_(clock_->Schedule(timeout,
                                 [this] { Finish(absl::DeadlineExceededError("timed out")); })) {}

void ReplyChannel::Send(Piece piece) {
  if (closed() || ended_) return;
  ended_ = std::holds_alternative<absl::Status>(piece);
  in_transit_.emplace_back(clock_->Now() + latency_, std::move(piece));
  if (in_transit_.size() == 1) ScheduleDelivery();
}

void ReplyChannel::Close() {
  const auto self = shared_from_this();
  const auto handler = std::exchange(handler_, nullptr);
  delivery_.Reset();
  deadline_.Reset();
  in_transit_.clear();
  resources_.clear();
}

void ReplyChannel::Sever() {
  severed_ = true;
  Send(absl::UnavailableError("connection reset by peer"));
  resources_.clear();
}

void ReplyChannel::ScheduleDelivery() {
  delivery_ = clock_->Schedule(in_transit_.front().first - clock_->Now(), [this] { Deliver(); });
}

void ReplyChannel::Deliver() {
  // A callback may drop its Handle, and with it both of these.
  const auto self = shared_from_this();
  const auto handler = handler_;
  const TimePoint due = std::max(in_transit_.front().first, clock_->Now());
  while (!in_transit_.empty() && in_transit_.front().first <= due) {
    const Piece piece = std::move(in_transit_.front().second);
    in_transit_.pop_front();
    if (const auto* head = std::get_if<ResponseHead>(&piece)) {
      handler->on_head(*head);
    } else if (const auto* data = std::get_if<std::string>(&piece)) {
      handler->on_data(*data);
    } else {
      Finish(std::get<absl::Status>(piece));
    }
  }
  if (in_transit_.empty()) {
    delivery_.Reset();
  } else {
    ScheduleDelivery();
  }
}

void ReplyChannel::Finish(const absl::Status& status) {
  const auto self = shared_from_this();
  const auto handler = handler_;
  Close();
  handler->on_end(status);
}

}  // namespace nsctl::fake
