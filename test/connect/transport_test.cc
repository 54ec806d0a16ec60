#include <boost/asio/io_context.hpp>

#include "connect/helpers.h"
#include "net/http/asio_stream.h"
#include "net/http/pool.h"
#include "net/http/reply_parser.h"
#include "nsctl/asio.h"
#include "support/process.h"

namespace nsctl::test {
namespace {

using std::chrono::milliseconds;

void PlainEcho(Peer& peer) { peer.Echo(); }

// Reads on without ever answering.
void StaySilent(Peer& peer) {
  while (!peer.ReadRequest().empty()) continue;
}

Reply ReplyTo(const std::string& wire) {
  const ScriptedServer server([&](Peer& peer) {
    peer.ReadRequest();
    peer.Write(wire);
  });
  return GetOnce({.server = server.Url("http")});
}

TEST(Transport, SendsPrefixHeadersAndBodyButNoCredentialInTheClear) {
  const ScriptedServer server(PlainEcho);
  AdminClient client({.server = server.Url("http") + "/k8s/c1/", .bearer_token = "secret"});
  const std::string body(300'000, 'b');
  const Reply reply = client.Send(
      {.method = Method::kPut, .target = "/api?x=1", .content_type = "text/x", .body = body});
  EXPECT_THAT(reply.body, AllOf(StartsWith("PUT /k8s/c1/api?x=1 HTTP/1.1\r\n"), EndsWith(body),
                                HasSubstr("Content-Type: text/x\r\n"), Not(HasSubstr("Accept")),
                                Not(HasSubstr("secret"))));
}

TEST(Transport, RefusesTextThatWouldAddAHeader) {
  const ScriptedServer server(PlainEcho);
  AdminClient client({.server = server.Url("http")});
  for (const Request& request : {Request{.target = "/a b"}, Request{.target = "a"},
                                 Request{.target = "/", .if_none_match = "x\r\nEvil: 1"}}) {
    EXPECT_THAT(client.Send(request).error.ToString(), HasSubstr("malformed"));
  }
  EXPECT_EQ(server.accepted(), 0);
}

TEST(Transport, ReadsEveryFramingOfABody) {
  EXPECT_EQ(ReplyTo("HTTP/1.0 200 OK\r\n\r\nuntil close").body, "until close");
  EXPECT_EQ(ReplyTo("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 201 OK\r\nContent-Length: 0\r\n\r\n").status,
            201);
  const Reply cached = ReplyTo("HTTP/1.1 304 Same\r\netag: \"a\"\r\nRetry-After: 3\r\n\r\n");
  EXPECT_EQ(cached.status, 304);
  EXPECT_EQ(cached.head.etag, "\"a\"");
  EXPECT_EQ(cached.head.retry_after, "3");
  const std::string large(9 << 20, 'x');
  EXPECT_EQ(ReplyTo("HTTP/1.1 200 OK\r\nContent-Length: 9437184\r\n\r\n" + large).body.size(),
            large.size());
}

TEST(Transport, ACutOrMalformedReplyIsNeverWhole) {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const std::string& wire :
       {std::string(), std::string("SSH-2.0-server\r\n\r\n"), chunked + "1\r\na\r\n",
        chunked + "zz\r\n", std::string("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort")}) {
    EXPECT_EQ(ReplyTo(wire).error.code(), absl::StatusCode::kUnavailable) << wire;
  }
  const std::string endless(100'000, 'x');
  EXPECT_THAT(ReplyTo("HTTP/1.1 200 OK\r\nX: " + endless).error.ToString(), HasSubstr("64 KiB"));
  // A recent Beast refuses this one by itself.
  EXPECT_THAT(ReplyTo(chunked + "1;" + endless).error.ToString(),
              testing::AnyOf(HasSubstr("64 KiB"), HasSubstr("bad chunk extension")));
}

TEST(ReplyParser, GivesTheSameBodyAtEverySplit) {
  const std::string wire =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n";
  for (std::size_t step = 1; step <= wire.size(); ++step) {
    std::string body;
    http::ReplyParser parser([](const ResponseHead&) {},
                             [&](std::string_view piece) { body += piece; });
    std::string pending;
    for (std::size_t at = 0; at < wire.size(); at += step) {
      pending += wire.substr(at, step);
      pending.erase(0, parser.Feed(pending).value());
    }
    EXPECT_TRUE(parser.keep_alive()) << step;
    EXPECT_EQ(body, "abcde") << step;
  }
}

TEST(Transport, ADownServerIsUnavailableAndASilentOneTimesOut) {
  const std::string address = "127.0.0.1:" + std::to_string(FreePort());
  EXPECT_EQ(GetOnce({.server = "http://" + address}).error,
            absl::UnavailableError(address + ": Connection refused"));
  const ScriptedServer server(StaySilent);
  AdminClient client({.server = server.Url("http")});
  EXPECT_EQ(client.Send({.target = "/", .timeout = milliseconds(50)}).error.code(),
            absl::StatusCode::kDeadlineExceeded);
}

TEST(Transport, ARequestThatMissesItsMomentStaysUnsentAndLeavesItsConnection) {
  std::atomic<int> requests = 0;
  const ScriptedServer server([&](Peer& peer) {
    while (!peer.ReadRequest().empty()) peer.Answer(std::to_string(++requests));
  });
  AdminClient client({.server = server.Url("http")});
  const TimePoint now = client.loop().connection().clock->Now();
  for (const char* connection : {"new", "kept"}) {
    EXPECT_EQ(client.Send({.method = Method::kDelete, .target = "/", .send_by = now}).error.code(),
              absl::StatusCode::kAborted)
        << connection;
  }
  EXPECT_EQ(client.Send({.target = "/", .send_by = now + std::chrono::hours(1)}).body, "1");
  EXPECT_EQ(server.accepted(), 1);
}

TEST(Pool, ManyRequestsShareTheBoundedConnections) {
  const ScriptedServer server(PlainEcho);
  AdminClient client({.server = server.Url("http"), .max_connections = 3});
  std::vector<Request> requests;
  for (const std::string& path : NumberedNames("/r", 200)) requests.push_back({.target = path});
  const std::vector<Reply> replies = client.SendAll(requests, 50);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    EXPECT_THAT(replies[i].body, StartsWith("GET " + requests[i].target + " "));
  }
  EXPECT_EQ(server.accepted(), 3);
}

TEST(Pool, AWatchAndAnUrgentRequestPassAFullPoolAndCancellingFreesTheSlot) {
  const ScriptedServer server([](Peer& peer) {
    for (std::string request; !(request = peer.ReadRequest()).empty();) {
      EXPECT_THAT(request, Not(HasSubstr("/withdrawn")));
      if (!request.starts_with("GET /hang")) peer.Answer("ok");
    }
  });
  AdminClient client({.server = server.Url("http"), .max_connections = 1});
  Transport& transport = *client.loop().connection().transport;
  const auto never = [](const Reply&) { ADD_FAILURE() << "a cancelled request was answered"; };
  Handle hanging = SendAsync(transport, {.target = "/hang"}, never);
  Handle withdrawn = SendAsync(transport, {.target = "/withdrawn"}, never);
  EXPECT_EQ(client.Send({.target = "/", .is_watch = true}).body, "ok");
  EXPECT_EQ(client.Send({.target = "/", .is_urgent = true}).body, "ok");
  EXPECT_THAT(client.Send({.target = "/", .timeout = milliseconds(20)}).error.ToString(),
              HasSubstr("waiting for a free connection"));
  hanging.Reset();
  withdrawn.Reset();
  EXPECT_EQ(client.Send({.target = "/"}).body, "ok");
}

TEST(Pool, OnlyAGetIsSentAgainWhenAKeptConnectionDies) {
  std::atomic<int> deletes = 0;
  const ScriptedServer server([&](Peer& peer) {
    peer.Answer(peer.ReadRequest());
    if (peer.ReadRequest().starts_with("DELETE")) ++deletes;
  });
  AdminClient client({.server = server.Url("http")});
  EXPECT_TRUE(client.Send({.target = "/"}).ok());
  EXPECT_TRUE(client.Send({.target = "/"}).ok());
  EXPECT_EQ(client.Send({.method = Method::kDelete, .target = "/"}).error.code(),
            absl::StatusCode::kUnavailable);
  EXPECT_EQ(deletes, 1);
  EXPECT_EQ(server.accepted(), 2);
}

TEST(Pool, AWriteAvoidsAConnectionThatClosedWhileIdle) {
  const ScriptedServer server([](Peer& peer) { peer.Answer(peer.ReadRequest()); });
  AdminClient client({.server = server.Url("http")});
  EXPECT_TRUE(client.Send({.target = "/"}).ok());
  ASSERT_TRUE(WaitFor([&] { return server.closed() == 1; }));
  EXPECT_TRUE(client.Send({.method = Method::kDelete, .target = "/"}).ok());
}

TEST(Pool, IdleConnectionsExpire) {
  boost::asio::io_context context;
  const auto stream = http::MakeAsioStream(context.get_executor());
  http::Pool pool(1);
  pool.KeepIdle(stream, TimePoint());
  EXPECT_EQ(pool.TakeIdle(TimePoint() + http::Pool::kIdleExpiry - milliseconds(1)), stream);
  pool.KeepIdle(stream, TimePoint());
  EXPECT_EQ(pool.TakeIdle(TimePoint() + http::Pool::kIdleExpiry), nullptr);
}

TEST(Pool, HasNoBoundOfItsOwn) {
  constexpr int kAtOnce = 350;
  std::atomic<int> arrived = 0;
  const ScriptedServer server([&](Peer& peer) {
    peer.ReadRequest();
    ++arrived;
    if (WaitFor([&] { return arrived >= kAtOnce; })) peer.Answer("ok");
  });
  AdminClient client({.server = server.Url("http")});
  const std::vector<Reply> replies =
      client.SendAll(std::vector<Request>(kAtOnce, {.target = "/"}), kAtOnce);
  EXPECT_EQ(std::ranges::count(replies, "ok", &Reply::body), kAtOnce);
}

TEST(Pool, KeepsOnlyAFewIdleConnectionsForLong) {
  boost::asio::io_context context;
  http::Pool pool(100);
  for (int i = 0; i < 20; ++i)
    pool.KeepIdle(http::MakeAsioStream(context.get_executor()), TimePoint());
  EXPECT_EQ(pool.NextExpiry(), TimePoint(http::Pool::kSurplusExpiry));
  std::size_t left = 0;
  while (pool.TakeIdle(TimePoint(http::Pool::kSurplusExpiry))) ++left;
  EXPECT_EQ(left, http::Pool::kSpares);
}

TEST(Pool, ARefusedDialLeavesRoomForAWhile) {
  http::Pool pool(100);
  const auto take_all = [&] {
    int taken = 0;
    while (pool.TryAcquire()) ++taken;
    for (int i = 0; i < taken; ++i) pool.Release();
    return taken;
  };
  for (int i = 0; i < 48; ++i) pool.Seize();
  pool.OnNoRoom(TimePoint());
  for (int i = 0; i < 48; ++i) pool.Release();
  EXPECT_EQ(take_all(), 36);
  pool.Expire(TimePoint(http::Pool::kCapLife));
  EXPECT_EQ(take_all(), 100);
}

// The gateway takes one connection. It hangs up on the next, or leaves its handshake unanswered.
TEST(Pool, AWriteWhoseDialIsRefusedOrHangsTakesAConnectionThatIsOpen) {
  const KeyPair keys = MakeLoopbackKeyPair();
  for (const bool hangs : {false, true}) {
    std::atomic<int> accepted = 0;
    std::atomic<bool> turned_away = false;
    std::atomic<int> deletes = 0;
    const ScriptedServer server([&](Peer& peer) {
      if (++accepted > 1) {
        while (hangs && !peer.Read(1).empty()) {
        }
        turned_away = true;
        return;
      }
      peer.StartTls(keys);
      for (std::string request; !(request = peer.ReadRequest()).empty(); peer.Answer("ok")) {
        if (request.starts_with("DELETE") && ++deletes == 1) {
          EXPECT_TRUE(WaitFor([&] { return turned_away.load(); }));
        }
      }
    });
    AdminClient client(Trusting(server, keys));
    ASSERT_TRUE(client.Send({.target = "/"}).ok());
    const Request write{.method = Method::kDelete, .target = "/"};
    for (const Reply& reply : client.SendAll({write, write}, 2))
      EXPECT_EQ(reply.body, "ok") << reply.error;
    EXPECT_EQ(deletes, 2);
  }
}

TEST(Transport, StreamsAndMayBeCancelledInsideACallback) {
  const ScriptedServer server([](Peer& peer) {
    peer.ReadRequest();
    peer.Write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n");
    StaySilent(peer);
  });
  boost::asio::io_context context;
  const Connection connection = Connect(context.get_executor(), {server.Url("http")}).value();
  std::string seen;
  Handle watch;
  watch = connection.transport->Send({.target = "/", .is_watch = true},
                                     {[&](const ResponseHead&) { seen += "head "; },
                                      [&](std::string_view piece) {
                                        watch.Reset();
                                        seen += piece;
                                      },
                                      [&](const absl::Status&) { seen += " end"; }});
  context.run();
  EXPECT_EQ(seen, "head a");
  EXPECT_TRUE(WaitFor([&] { return server.closed() == 1; }));
}

TEST(Connect, SerialisesCallbacksOnAThreadPoolAndLeavesNoWork) {
  const KeyPair keys = MakeLoopbackKeyPair();
  const ScriptedServer server(TlsEcho(keys));
  boost::asio::io_context context;
  ClusterConfig cluster = Trusting(server, keys);
  cluster.max_connections = 8;
  const Connection connection = Connect(context.get_executor(), cluster).value();
  std::vector<Handle> handles(300);
  int answered = 0;
  connection.clock->Post([&] {
    for (Handle& handle : handles) {
      handle = SendAsync(*connection.transport, {.target = "/"},
                         [&](const Reply& reply) { answered += reply.ok() ? 1 : 0; });
    }
  });
  {
    const std::jthread other([&] { context.run(); });
    context.run();
  }
  EXPECT_EQ(answered, 300);
}

TEST(Clock, ATimerThatIsAlreadyDueCanStillBeCancelled) {
  boost::asio::io_context context;
  const Connection connection = Connect(context.get_executor(), {"http://127.0.0.1:1"}).value();
  int fired = 0;
  std::vector<Handle> timers(2);
  for (Handle& timer : timers) {
    timer = connection.clock->Schedule(Duration::zero(), [&] {
      timers.clear();
      ++fired;
    });
  }
  context.run();
  EXPECT_EQ(fired, 1);
}

}  // namespace
}  // namespace nsctl::test
