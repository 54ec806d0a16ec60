#include "net/http/reply_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "base/time.h"

namespace nsctl::http {

class ReplyParser::Message final : public boost::beast::http::basic_parser<false> {
 public:
  explicit Message(ReplyParser& owner) : owner_(owner) {
    header_limit(kMaxReplyHeadBytes);
    // Whoever keeps the body bounds it; a watch has no end.
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(owner.head_only_);
  }

  bool informational() const { return head_.status / 100 == 1; }

 private:
  using Error = boost::beast::error_code;
  using Field = boost::beast::http::field;
  using Text = boost::beast::string_view;

  void on_response_impl(int status, Text, int, Error&) override { head_.status = status; }
  void on_field_impl(Field field, Text, Text value, Error&) override {
    if (field == Field::content_type) head_.content_type.assign(value.data(), value.size());
    if (field == Field::etag) head_.etag.assign(value.data(), value.size());
    if (field == Field::retry_after) head_.retry_after.assign(value.data(), value.size());
    if (field == Field::date) {
      head_.date = text::ParseTime(text::kHttpDate, {value.data(), value.size()});
    }
  }
  void on_header_impl(Error&) override {
    if (!informational()) owner_.on_head_(head_);
  }
  std::size_t on_body_impl(Text piece, Error&) override {
    if (!piece.empty()) owner_.on_data_({piece.data(), piece.size()});
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Error& error) override {
    return on_body_impl(piece, error);
  }
  void on_request_impl(boost::beast::http::verb, Text, Text, int, Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  void on_finish_impl(Error&) override {}
  // No `override`, since older releases of Beast lack it.
  void on_trailer_field_impl(Field, Text, Text, Error&) {}

  ReplyParser& owner_;
  ResponseHead head_;
};

ReplyParser::ReplyParser(std::function<void(const ResponseHead&)> on_head,
                         std::function<void(std::string_view)> on_data, bool head_only)
    : on_head_(std::move(on_head)),
      on_data_(std::move(on_data)),
      head_only_(head_only),
      message_(std::make_unique<Message>(*this)) {}

ReplyParser::~ReplyParser() = default;

absl::StatusOr<std::size_t> ReplyParser::Feed(std::string_view bytes) {
  std::size_t used = 0;
  while (used < bytes.size() && !done()) {
    boost::beast::error_code error;
    used += message_->put(boost::asio::buffer(bytes.substr(used)), error);
    // Beast bounds the head, but not a chunk's header or the trailer.
    const bool wants_more = error == boost::beast::http::error::need_more;
    if (wants_more && bytes.size() - used <= kMaxReplyHeadBytes) break;
    if (wants_more || error == boost::beast::http::error::header_limit) {
      return absl::UnavailableError("the reply's headers are over the limit of 64 KiB");
    }
    if (error) return absl::UnavailableError("the reply is not valid HTTP: " + error.message());
    if (done() && message_->informational()) message_ = std::make_unique<Message>(*this);
  }
  return used;
}

bool ReplyParser::done() const { return message_->is_done(); }

bool ReplyParser::ends_at_close() const {
  return message_->is_header_done() && message_->need_eof();
}

bool ReplyParser::keep_alive() const { return done() && message_->keep_alive(); }

}  // namespace nsctl::http
