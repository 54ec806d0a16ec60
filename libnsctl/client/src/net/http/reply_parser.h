// Parses one HTTP/1.1 reply as it arrives, keeping none of its body.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "nsctl/connection.h"

namespace nsctl::http {

inline constexpr std::size_t kMaxReplyHeadBytes = 64 << 10;

class ReplyParser {
 public:
  // Informational (1xx) replies are skipped. The answer to CONNECT is `head_only`.
  ReplyParser(std::function<void(const ResponseHead&)> on_head,
              std::function<void(std::string_view)> on_data, bool head_only = false);
  ~ReplyParser();

  // Returns how many bytes it used. Offer the rest again, followed by more.
  absl::StatusOr<std::size_t> Feed(std::string_view bytes);

  bool done() const;
  // Whether the body is one that ends when the connection does.
  bool ends_at_close() const;
  // Whether, once done, the connection may carry another request.
  bool keep_alive() const;

 private:
  class Message;

  std::function<void(const ResponseHead&)> on_head_;
  std::function<void(std::string_view)> on_data_;
  bool head_only_;
  std::unique_ptr<Message> message_;
};

}  // namespace nsctl::http
