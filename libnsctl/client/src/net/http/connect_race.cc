#include "net/http/connect_race.h"

#include <utility>

namespace nsctl::http {
namespace {

constexpr std::chrono::milliseconds kHeadStart{300};

}  // namespace

void ConnectRace::Start() {
  using boost::system::error_code;
  const auto attempt = attempts_.emplace(attempts_.end(), head_start_.get_executor());
  attempt->async_connect(waiting_.front(), [self = shared_from_this(), attempt](error_code error) {
    self->OnAttemptEnded(attempt, error);
  });
  waiting_.pop_front();
  if (waiting_.empty()) return;
  head_start_.expires_after(kHeadStart);
  head_start_.async_wait([self = shared_from_this()](error_code cancelled) {
    if (!cancelled && !self->waiting_.empty()) self->Start();
  });
}

void ConnectRace::Cancel() {
  waiting_.clear();
  head_start_.cancel();
  boost::system::error_code ignored;
  for (Tcp::socket& attempt : attempts_) attempt.close(ignored);
}

void ConnectRace::OnAttemptEnded(std::list<Tcp::socket>::iterator attempt,
                                 boost::system::error_code error) {
  Tcp::socket socket = std::move(*attempt);
  attempts_.erase(attempt);
  // Its success may have been queued already when the race was cancelled.
  if (!error && !socket.is_open()) error = boost::asio::error::operation_aborted;
  if (error && !waiting_.empty()) return Start();
  if (!done_ || (error && !attempts_.empty())) return;
  Cancel();
  std::exchange(done_, nullptr)(error, socket);
}

}  // namespace nsctl::http
