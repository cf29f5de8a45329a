#include <future>

#include "net/loopback.h"

namespace gpuyard::net {
namespace {

class Streams : public Loopback {
 protected:
  void TearDown() override { server.reset(); }

  std::future<Result<Response>> follow() {
    return std::async([this] {
      return client()->stream({.path = "/later"},
                              [&](auto bytes) { heard.put(std::string(bytes)); });
    });
  }

  std::function<void()> note(const std::string& event) {
    return [this, event] { events.put(event); };
  }

  Inbox<std::string> heard;
  Inbox<std::string> events;
};

TEST_F(Streams, EachChunkArrivesBeforeTheNextIsWritten) {
  start();
  auto followed = follow();
  const auto reply = replies.take();
  reply->begin({.headers = {{"x-kind", "log"}}}, note("gone"));
  for (const char* chunk : {"one", "two"}) {
    reply->write("", note("sent nothing"));
    reply->write(chunk, note("sent"));
    EXPECT_EQ(heard.take(), chunk);
    EXPECT_EQ(events.take(), "sent nothing");
    EXPECT_EQ(events.take(), "sent");
  }
  reply->finish();
  const Response response = must(followed.get());
  EXPECT_EQ(response.headers.at("x-kind"), "log");
  EXPECT_EQ(response.body, "");
  server.reset();
  EXPECT_TRUE(events.empty());
}

TEST_F(Streams, AStreamMayIdlePastEveryTimeout) {
  options.limits.idle = options.limits.whole_body = options.limits.stalled_write = 500ms;
  dialling.timeout = 1s;
  start();
  auto followed = follow();
  const auto reply = replies.take();
  reply->begin({}, nullptr);
  EXPECT_EQ(followed.wait_for(1500ms), std::future_status::timeout);
  reply->finish();
  EXPECT_TRUE(followed.get());
}

TEST_F(Streams, TheConnectionServesOnAfterAStream) {
  options.limits.connections = 1;
  start([](const Request& /*request*/, const auto& reply) {
    reply->begin({}, nullptr);
    reply->write("a", [reply] {
      reply->write("b", nullptr);
      reply->finish();
    });
  });
  const auto kept = client();
  for (int round = 0; round < 10; ++round) EXPECT_EQ(must(kept->send({.path = "/"})).body, "ab");
}

TEST_F(Streams, CallsKeepTheirOrderFromOneThreadToAnother) {
  start([](const Request& /*request*/, const auto& reply) {
    reply->begin({}, nullptr);
    std::thread([&] { reply->write("from elsewhere", nullptr); }).join();
    reply->finish();
  });
  EXPECT_EQ(must(ask("/")).body, "from elsewhere");
}

TEST_F(Streams, AnyOtherStatusIsReturnedWhole) {
  start();
  auto followed = follow();
  replies.take()->send({404, {}, "no such job"});
  EXPECT_EQ(must(followed.get()).body, "no such job");
  EXPECT_TRUE(heard.empty());
}

TEST_F(Streams, AStreamCutShortIsAnError) {
  start();
  auto followed = follow();
  auto reply = replies.take();
  reply->begin({}, note("gone"));
  reply->write("half", nullptr);
  reply.reset();
  EXPECT_EQ(error_of(followed.get()).fault, Fault::unavailable);
  EXPECT_EQ(heard.take(), "half");
  EXPECT_TRUE(events.empty());
}

TEST_F(Streams, TheHandlerHearsOnceOfAClientThatLeavesBeforeOrAfterTheStart) {
  start();
  for (const bool early : {true, false}) {
    std::optional<RawClient> raw(dialling);
    raw->write("GET /later HTTP/1.1\r\n\r\n");
    const auto reply = replies.take();
    if (early) raw.reset();
    reply->begin({}, note("gone"));
    if (raw) raw->read("\r\n\r\n");
    raw.reset();
    EXPECT_EQ(events.take(), "gone");
    reply->write("late", note("sent"));
  }
  server.reset();
  EXPECT_TRUE(events.empty());
}

TEST_F(Streams, AClientThatTakesNothingCountsAsGone) {
  options.limits.stalled_write = 200ms;
  start();
  RawClient raw(dialling);
  raw.write("GET /later HTTP/1.1\r\n\r\n");
  const auto reply = replies.take();
  reply->begin({}, note("gone"));
  reply->write(std::string(48 << 20, 'x'), note("sent"));
  EXPECT_EQ(events.take(), "gone");
}

TEST_F(Streams, HeadGetsOnlyTheHeader) {
  start();
  RawClient raw(dialling);
  raw.write("HEAD /later HTTP/1.1\r\n\r\n");
  const auto reply = replies.take();
  reply->begin({}, note("gone"));
  reply->write("body", nullptr);
  EXPECT_THAT(raw.read(), EndsWith("\r\n\r\n"));
  EXPECT_EQ(events.take(), "gone");
}

// What one end of a channel has been told, in order.
struct End {
  ChannelEvents events() {
    return {[this](std::string message) { heard.put(std::move(message)); },
            [this](const std::string& why) { heard.put("close: " + why); }};
  }
  Inbox<std::string> heard;
  std::shared_ptr<Channel> channel;
};

class Channels : public Loopback {
 protected:
  void SetUp() override {
    start([this](const Request& request, const auto& reply) {
      if (request.path != "/link")
        return reply->send({std::stoi(request.path.substr(1)), {}, "no"});
      requests.put(request);
      accepted.put(reply->upgrade(far.events()));
    });
  }

  void TearDown() override {
    near.channel.reset();
    server.reset();
  }

  void connect() {
    near.channel = must(open_channel(dialling, "/link", near.events()));
    far.channel = accepted.take();
  }

  // A peer that completes the handshake and then reads nothing.
  RawClient connect_deaf() {
    RawClient raw(dialling);
    raw.write(
        "GET /link HTTP/1.1\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    EXPECT_THAT(raw.read("\r\n\r\n"), StartsWith("HTTP/1.1 101"));
    far.channel = accepted.take();
    return raw;
  }

  End near;
  End far;
  Inbox<std::shared_ptr<Channel>> accepted;
};

TEST_F(Channels, MessagesArriveInOrderBothWays) {
  dialling.identity = node_from(authority);
  connect();
  EXPECT_EQ(requests.take().peer_name, "node-1");
  std::vector<std::string> messages{"", "队", "not UTF-8: \xff", std::string(8 << 20, 'x')};
  for (int i = 0; i < 500; ++i) messages.push_back(std::to_string(i));
  for (const std::string& message : messages) {
    near.channel->send(message);
    far.channel->send(message);
  }
  for (const std::string& message : messages) {
    ASSERT_TRUE(near.heard.take() == message);
    ASSERT_TRUE(far.heard.take() == message);
  }
}

TEST_F(Channels, WhatWasSentBeforeClosingStillArrivesAndEachEndHearsOneClose) {
  for (auto [closer, other] : {std::pair(&near, &far), std::pair(&far, &near)}) {
    connect();
    closer->channel->send("last words");
    closer->channel->close();
    closer->channel->send("too late");
    EXPECT_EQ(other->heard.take(), "last words");
    EXPECT_EQ(other->heard.take(), "close: closed by the peer");
    EXPECT_EQ(closer->heard.take(), "close: closed at this end");
  }
  TearDown();
  EXPECT_TRUE(near.heard.empty() && far.heard.empty());
}

TEST_F(Channels, DestroyingTheClientsEndClosesBoth) {
  connect();
  near.channel.reset();
  EXPECT_FALSE(near.heard.empty());
  EXPECT_THAT(far.heard.take(), StartsWith("close: "));
}

TEST_F(Channels, StoppingTheServerClosesBothEnds) {
  connect();
  server.reset();
  EXPECT_FALSE(far.heard.empty());
  far.channel->send("harmless");
  EXPECT_THAT(near.heard.take(), StartsWith("close: "));
}

TEST_F(Channels, AClientMayDestroyItsChannelFromItsOwnEvent) {
  Inbox<std::unique_ptr<Channel>> own;
  ChannelEvents events = near.events();
  events.on_message = [&](const std::string& /*message*/) { own.take(); };
  own.put(must(open_channel(dialling, "/link", events)));
  accepted.take()->send("go away");
  EXPECT_THAT(near.heard.take(), StartsWith("close: "));
  EXPECT_THAT(far.heard.take(), StartsWith("close: "));
}

TEST_F(Channels, AMessageOverTheLimitClosesTheChannel) {
  connect();
  near.channel->send(std::string((8 << 20) + 1, 'x'));
  EXPECT_EQ(far.heard.take().substr(0, 100), "close: the peer sent a message over 8M");
  EXPECT_THAT(near.heard.take(), StartsWith("close: "));
}

TEST_F(Channels, APeerThatLetsMessagesPileUpIsDisconnected) {
  const RawClient deaf = connect_deaf();
  for (int i = 0; i < 100; ++i) far.channel->send(std::string(1 << 20, 'x'));
  EXPECT_EQ(far.heard.take(), "close: the peer left 64M unread");
}

TEST_F(Channels, APeerThatAnswersNoPingIsDisconnectedAndAQuietOneIsNot) {
  connect();
  const auto quiet = far.channel;
  const RawClient deaf = connect_deaf();
  ASSERT_TRUE(eventually([&] { return !far.heard.empty(); }, 30s + patience));
  EXPECT_EQ(far.heard.take(), "close: the peer answered nothing for 30s");
  quiet->send("still here");
  EXPECT_EQ(near.heard.take(), "still here");
}

TEST_F(Channels, ARefusalComesBackWithItsBodyAndNoEvent) {
  for (const char* path : {"/401", "/403"}) {
    const Error error = error_of(open_channel(dialling, path, near.events()));
    EXPECT_EQ(error.fault, Fault::unauthenticated);
    EXPECT_EQ(error.message, "no");
  }
  EXPECT_EQ(error_of(open_channel(dialling, "/503", near.events())).fault, Fault::unavailable);
  server.reset();
  EXPECT_EQ(error_of(open_channel(dialling, "/link", near.events())).fault, Fault::unreachable);
  EXPECT_TRUE(near.heard.empty());
}

TEST_F(Channels, OpeningGivesUpOnASilentServer) {
  const os::Fd deaf = must(listen_on({"127.0.0.1", 0}));
  dialling.server.port = local_port(deaf.get());
  dialling.timeout = 50ms;
  EXPECT_THAT(error_of(open_channel(dialling, "/link", {})).message, HasSubstr("in time"));
}

TEST_F(Channels, APlainRequestGets400AndTheChannelCloses) {
  EXPECT_EQ(must(ask("/link")).status, 400);
  EXPECT_THAT(far.heard.take(), StartsWith("close: "));
}

}  // namespace
}  // namespace gpuyard::net
