#include "net/http/exchange.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "net/http/reply_parser.h"

namespace nsctl::http {
namespace {

// A gateway that is full may leave a dial unanswered. While other connections work, a dial gets
// this long, and a few times as long as the last one took.
constexpr Duration kDialPatience = std::chrono::seconds(2);
constexpr int kSlowDialFactor = 4;

const char* WireMethod(Method method) {
  switch (method) {
    case Method::kGet:
      return "GET";
    case Method::kPost:
      return "POST";
    case Method::kPut:
      return "PUT";
    case Method::kPatch:
      return "PATCH";
    case Method::kDelete:
      return "DELETE";
  }
  return "";
}

// An ETag or a name comes from the cluster, and must not be able to add a header.
bool IsSendable(const Request& request) {
  const auto is_plain = [](const std::string& value) {
    return std::ranges::none_of(value, [](char c) { return absl::ascii_iscntrl(c); });
  };
  return request.target.starts_with('/') && IsVisibleAscii(request.target) &&
         is_plain(request.accept) && is_plain(request.content_type) &&
         is_plain(request.if_none_match) && is_plain(request.as_user);
}

// Head and body in one string leave in one TLS record and one system call.
std::string SerializeRequest(const Request& request, const Route& route, const std::string& token) {
  const Url& server = route.server;
  std::string bytes;
  bytes.reserve(512 + request.target.size() + token.size() + request.body.size());
  absl::StrAppend(&bytes, WireMethod(request.method), " ", server.path, request.target,
                  " HTTP/1.1\r\nHost: ", server.Authority(), "\r\nUser-Agent: nsctl\r\n");
  if (request.as_user.empty()) bytes += route.impersonation_headers;
  const auto add = [&bytes](const char* prefix, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&bytes, prefix, value, "\r\n");
  };
  add("Authorization: Bearer ", token);
  add("Impersonate-User: ", request.as_user);
  add("Accept: ", request.accept);
  add("Content-Type: ", request.content_type);
  add("If-None-Match: ", request.if_none_match);
  if (request.method != Method::kGet || !request.body.empty()) {
    add("Content-Length: ", std::to_string(request.body.size()));
  }
  absl::StrAppend(&bytes, "\r\n", request.body);
  return bytes;
}

void PlanExpiry(Client& client) {
  const TimePoint at = client.pool.NextExpiry().value_or(TimePoint::max());
  if (client.exchanges == 0) {
    client.expiry.Reset();
    client.expiry_at = TimePoint::max();
  } else if (at < client.expiry_at) {
    client.expiry_at = at;
    client.expiry = client.clock->Schedule(at - client.clock->Now(), [&client] {
      client.expiry_at = TimePoint::max();
      client.pool.Expire(client.clock->Now());
      PlanExpiry(client);
    });
  }
}

// Owned by its Handle and by the stream operation in progress.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(std::shared_ptr<Client> client, Request request, ResponseHandler handler)
      : client_(std::move(client)), request_(std::move(request)), handler_(std::move(handler)) {}

  void Start() {
    ++client_->exchanges;
    PlanExpiry(*client_);
    if (!IsSendable(request_)) {
      return FailSoon(absl::UnavailableError("the request's path or headers are malformed"));
    }
    if (!client_->credentials->AwaitsLogin()) return Queue();
    // The plugin's own timeout bounds this wait.
    renewal_ = client_->credentials->Renew([this](const auth::Credentials::Result& result) {
      if (!result.ok()) return Finish(absl::UnauthenticatedError(result.status().message()));
      // Kept in case it has expired already, so that one request runs the plugin once.
      credential_ = *result;
      Queue();
    });
  }

  void Cancel() {
    if (ended_) return;
    End();
    // Later, so that a caller who cancels many requests does not start the last ones.
    client_->clock->Post([client = std::weak_ptr(client_)] {
      if (const auto alive = client.lock()) alive->pool.Dispatch();
    });
    if (!parsing_) handler_ = {};
    client_.reset();
  }

 private:
  using Step = void (Exchange::*)(const absl::Status&);

  Stream::Done Then(Step step) {
    return [self = shared_from_this(), step](const absl::Status& status) {
      if (!self->ended_) ((*self).*step)(status);
    };
  }

  void Queue() {
    started_ = client_->clock->Now();
    timer_ = client_->clock->Schedule(request_.timeout, [this] { TimeOut(); });
    request_.is_watch ? Authenticate() : AwaitSlot();
  }

  void AwaitSlot() {
    phase_ = "waiting for a free connection";
    const auto granted = [this] {
      ticket_.reset();
      holds_slot_ = true;
      Authenticate();
    };
    if (request_.is_urgent) client_->pool.Seize();
    if (request_.is_urgent || client_->pool.TryAcquire()) return granted();
    ticket_ = client_->pool.Wait(granted);
  }

  void Authenticate() {
    if (auto current = client_->credentials->Current()) return Open(std::move(current));
    if (credential_) return Open(credential_);
    phase_ = "waiting for a credential";
    renewal_ = client_->credentials->Renew([this](const auth::Credentials::Result& result) {
      if (result.ok()) return Open(*result);
      Finish(absl::UnauthenticatedError(result.status().message()));
    });
  }

  // Later sockets trust `authority`, and show the credential's certificate.
  absl::Status RenewTls(const std::string& authority) {
    const ClusterConfig& cluster = client_->cluster;
    const bool is_issued = !credential_->certificate_pem.empty();
    absl::StatusOr<TlsContext> tls = MakeTlsContext(
        {authority, is_issued ? credential_->certificate_pem : cluster.client_certificate_pem,
         is_issued ? credential_->key_pem : cluster.client_key_pem,
         !cluster.insecure_skip_tls_verify});
    if (!tls.ok()) return tls.status();
    auto route = std::make_shared<Route>(*client_->route);
    route->tls = *std::move(tls);
    client_->route = std::move(route);
    client_->issued_certificate_pem = credential_->certificate_pem;
    client_->pool.DropIdle();
    return absl::OkStatus();
  }

  absl::Status AdoptIssuedCertificate() {
    if (credential_->certificate_pem == client_->issued_certificate_pem) return absl::OkStatus();
    absl::Status renewed = RenewTls(client_->cluster.certificate_authority_pem);
    if (renewed.ok()) return renewed;
    client_->credentials->Reject(credential_);
    return absl::UnauthenticatedError(absl::StrCat("exec plugin: ", renewed.message()));
  }

  // A file that is empty or half written changes nothing.
  void AdoptNewAuthority() {
    std::string authority = ReadAuthority(client_->cluster);
    std::string& known = client_->cluster.certificate_authority_pem;
    if (authority.empty() || authority == known || !RenewTls(authority).ok()) return;
    known = std::move(authority);
    route_ = client_->route;
  }

  void Open(std::shared_ptr<const auth::Credential> credential) {
    credential_ = std::move(credential);
    if (absl::Status status = AdoptIssuedCertificate(); !status.ok()) return FailSoon(status);
    route_ = client_->route;
    if (!request_.is_watch) stream_ = client_->pool.TakeIdle(client_->clock->Now());
    if (!stream_) return Connect();
    may_resend_ = request_.method == Method::kGet;
    OnConnected();
  }

  void Connect() {
    phase_ = "connecting";
    may_resend_ = false;
    AdoptNewAuthority();
    stream_ = client_->make_stream();
    dialed_at_ = client_->clock->Now();
    Dial(stream_, route_, Then(&Exchange::OnDialed));
    if (!holds_slot_ || found_no_room_) return;
    dial_timer_ =
        client_->clock->Schedule(kDialPatience + kSlowDialFactor * client_->last_dial, [this] {
          if (OthersAreConnected()) stream_->Close();
        });
  }

  bool OthersAreConnected() const {
    return client_->connected > (is_connected_ ? 1 : 0) || client_->pool.HasIdle();
  }

  void OnDialed(const absl::Status& status) {
    dial_timer_.Reset();
    if (status.ok()) {
      client_->last_dial = client_->clock->Now() - dialed_at_;
      return OnConnected();
    }
    if (!OthersAreConnected()) {
      client_->pool.LiftCap();
      return OnBroken(status);
    }
    // The server is up, so it, or a gateway, has no room. Nothing was sent, and the request can
    // wait for a connection that is open.
    GiveUpSlot();
    client_->pool.OnNoRoom(client_->clock->Now());
    PlanExpiry(*client_);
    if (request_.is_watch || std::exchange(found_no_room_, true)) return OnBroken(status);
    std::exchange(stream_, nullptr)->Close();
    AwaitSlot();
  }

  void OnConnected() {
    if (holds_slot_ && !std::exchange(is_connected_, true)) ++client_->connected;
    const TimePoint now = client_->clock->Now();
    // The timer is about to fire.
    if (now - started_ >= request_.timeout) return;
    if (now > request_.send_by) {
      KeepConnection();
      return FailSoon(absl::AbortedError(
          absl::StrCat(route_->server.Authority(), ": no connection was ready in time")));
    }
    phase_ = "waiting for the reply";
    stream_->Write(SerializeRequest(request_, *route_, credential_->token),
                   Then(&Exchange::OnWritten));
  }

  void OnWritten(const absl::Status& status) {
    if (!status.ok()) return OnBroken(status);
    parser_.emplace(
        [this](const ResponseHead& head) {
          if (ended_) return;
          if (head.status == 401) client_->credentials->Reject(credential_);
          handler_.on_head(head);
        },
        [this](std::string_view piece) {
          if (!ended_) handler_.on_data(piece);
        });
    stream_->ReadMore(Then(&Exchange::OnRead));
  }

  void OnRead(const absl::Status& status) {
    if (absl::IsOutOfRange(status) && parser_->ends_at_close()) return Finish(absl::OkStatus());
    if (!status.ok()) return OnBroken(status);
    may_resend_ = false;
    // The stream outlives a Cancel from inside a callback, as its read is still completing.
    parsing_ = true;
    const absl::StatusOr<std::size_t> used = parser_->Feed(stream_->input());
    parsing_ = false;
    if (ended_) {
      handler_ = {};
      return;
    }
    if (!used.ok()) return OnBroken(used.status());
    stream_->Consume(*used);
    if (!parser_->done()) return stream_->ReadMore(Then(&Exchange::OnRead));
    if (parser_->keep_alive()) KeepConnection();
    Finish(absl::OkStatus());
  }

  void KeepConnection() {
    if (holds_slot_ && route_ == client_->route) {
      client_->pool.KeepIdle(std::move(stream_), client_->clock->Now());
    }
  }

  void OnBroken(const absl::Status& status) {
    if (may_resend_) {
      stream_->Close();
      return Connect();
    }
    Finish({absl::IsFailedPrecondition(status) ? status.code() : absl::StatusCode::kUnavailable,
            absl::StrCat(route_->server.Authority(), ": ", status.message())});
  }

  void TimeOut() {
    Finish(absl::DeadlineExceededError(
        absl::StrCat(client_->route->server.Authority(), ": timed out ", phase_)));
  }

  // For failures that are found inside Send.
  void FailSoon(const absl::Status& status) {
    timer_ = client_->clock->Schedule(Duration::zero(), [this, status] { Finish(status); });
  }

  void Finish(absl::Status status) {
    const auto self = shared_from_this();
    End();
    std::exchange(handler_, {}).on_end(std::move(status));
    // Only now: the reply may have led the caller to cancel requests that wait.
    std::exchange(client_, nullptr)->pool.Dispatch();
  }

  void End() {
    ended_ = true;
    timer_.Reset();
    renewal_.Reset();
    if (ticket_) client_->pool.Withdraw(*ticket_);
    dial_timer_.Reset();
    GiveUpSlot();
    if (stream_) std::exchange(stream_, nullptr)->Close();
    --client_->exchanges;
    PlanExpiry(*client_);
  }

  void GiveUpSlot() {
    if (std::exchange(holds_slot_, false)) client_->pool.Release();
    if (std::exchange(is_connected_, false)) --client_->connected;
  }

  // Null once ended: an aborted read must not keep the pool open, or a plugin running.
  std::shared_ptr<Client> client_;
  const Request request_;
  ResponseHandler handler_;
  TimePoint started_;
  TimePoint dialed_at_;
  const char* phase_ = "connecting";
  Handle timer_;
  Handle dial_timer_;
  Handle renewal_;
  std::optional<Pool::Ticket> ticket_;
  std::shared_ptr<const auth::Credential> credential_;
  std::shared_ptr<const Route> route_;
  std::shared_ptr<Stream> stream_;
  std::optional<ReplyParser> parser_;
  bool holds_slot_ = false;
  bool is_connected_ = false;
  bool found_no_room_ = false;
  bool may_resend_ = false;
  bool parsing_ = false;
  bool ended_ = false;
};

}  // namespace

std::string ReadAuthority(const ClusterConfig& cluster) {
  if (cluster.certificate_authority_file.empty()) return {};
  return text::ReadSmallFile(cluster.certificate_authority_file, auth::kMaxCredentialBytes)
      .value_or("");
}

Handle StartExchange(std::shared_ptr<Client> client, Request request, ResponseHandler handler) {
  auto exchange =
      std::make_shared<Exchange>(std::move(client), std::move(request), std::move(handler));
  exchange->Start();
  return Handle([exchange = std::move(exchange)] { exchange->Cancel(); });
}

}  // namespace nsctl::http
