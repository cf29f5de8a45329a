#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <future>

#include "crypto/secrets.h"
#include "net/loopback.h"

namespace gpuyard::net {
namespace {

std::string shown(const Result<Address>& address) {
  return address ? text("{} {}", address->host, address->port) : "refused";
}

TEST(Addresses, AListenAddressMayLeaveOutItsHostOrItsPort) {
  EXPECT_EQ(shown(parse_listen_address("10.0.0.5:80")), "10.0.0.5 80");
  EXPECT_EQ(shown(parse_listen_address("[::1]:0")), "::1 0");
  EXPECT_EQ(shown(parse_listen_address(":9000")), " 9000");
  EXPECT_EQ(shown(parse_listen_address("head")), "head 7470");
  EXPECT_EQ(shown(parse_listen_address(" head：81 ")), "head 81");
  for (const char* wrong : {"", "a:", "a:65536", "a:-1", "a:1.0", "::1", "[::1", "[::1]x", "[a]:1",
                            "[", "a b:1", "https://a", "a:99999999999999999999"}) {
    EXPECT_EQ(shown(parse_listen_address(wrong)), "refused") << wrong;
  }
}

TEST(Addresses, AUrlHasPort443AndABareHostHasOurs) {
  EXPECT_EQ(shown(parse_url("https://head")), "head 443");
  EXPECT_EQ(shown(parse_url("HTTPS://head:1/")), "head 1");
  EXPECT_EQ(shown(parse_url("head")), "head 7470");
  EXPECT_EQ(to_url(must(parse_url("[::1]"))), "https://[::1]:7470");
  for (const char* wrong :
       {"", "https://", "http://a", ":1", "a:0", "https://a/b", "u@a", "a\n1"}) {
    EXPECT_EQ(shown(parse_url(wrong)), "refused") << wrong;
  }
}

TEST(Addresses, PercentEncodingCarriesEveryByteAndLeavesBrokenEscapesAlone) {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  EXPECT_EQ(percent_decoded(percent_encoded(every_byte)), every_byte);
  EXPECT_EQ(percent_encoded("a/b 队~"), "a%2Fb%20%E9%98%9F~");
  EXPECT_EQ(percent_decoded("%zz+%-1%2f%4"), "%zz+%-1/%4");
}

using Http = Loopback;

TEST_F(Http, ARequestArrivesAsItWasSent) {
  start();
  const Request sent{.method = "PUT",
                     .path = "/teams/a%2Fb",
                     .query = {{"q", "a&b=c +队"}, {"empty", ""}},
                     .headers = {{"x-one", "1"}},
                     .body = crypto::random_hex(3 << 20)};
  EXPECT_TRUE(must(client()->send(sent)).body == sent.body);
  const Request seen = requests.take();
  EXPECT_EQ(seen.method, "PUT");
  EXPECT_EQ(seen.path, sent.path);
  EXPECT_EQ(seen.query, sent.query);
  EXPECT_EQ(seen.headers.at("x-one"), "1");
  EXPECT_EQ(seen.peer_address, "127.0.0.1");
  EXPECT_EQ(seen.peer_name, std::nullopt);
}

TEST_F(Http, AnyThreadMayAnswerLaterAndOnlyTheFirstAnswerCounts) {
  start();
  auto asked = std::async([&] { return ask("/later"); });
  const auto reply = replies.take();
  reply->send({404, {{"x-why", "none"}, {"x-bad", "a\r\nx-injected: 1"}}, "first"});
  reply->send({200, {}, "second"});
  const Response response = must(asked.get());
  EXPECT_EQ(response.status, 404);
  EXPECT_EQ(response.body, "first");
  EXPECT_EQ(response.headers, (Fields{{"content-length", "5"}, {"x-why", "none"}}));
}

TEST_F(Http, TheClientSendsNoLineBreakInAHeaderOrAPath) {
  start();
  EXPECT_EQ(error_of(client()->send({.path = "/a b"})).fault, Fault::invalid);
  EXPECT_EQ(error_of(client()->send({.path = "/", .headers = {{"a", "1\r\nb: 2"}}})).fault,
            Fault::invalid);
}

TEST_F(Http, OneConnectionServesManyRequestsIncludingBodilessOnes) {
  options.limits.connections = 1;
  start([](const Request& request, const auto& reply) {
    reply->send({request.path == "/none" ? 204 : 200, {}, "body"});
  });
  const auto kept = client();
  for (int round = 0; round < 20; ++round) {
    const Response head = must(kept->send({.method = "HEAD", .path = "/"}));
    EXPECT_EQ(head.headers.at("content-length"), "4");
    EXPECT_EQ(head.body, "");
    EXPECT_EQ(must(kept->send({.path = "/none"})).body, "");
    EXPECT_EQ(must(kept->send({.path = "/"})).body, "body");
  }
  EXPECT_EQ(error_of(ask("/")).fault, Fault::unreachable);
}

TEST_F(Http, TheClientReconnectsToAServerRestartedOnTheSamePort) {
  start();
  const auto kept = client();
  must(kept->send({.path = "/"}));
  start();
  EXPECT_EQ(must(kept->send({.method = "POST", .path = "/", .body = "again"})).body, "again");
  server.reset();
  EXPECT_EQ(error_of(kept->send({.path = "/"})).fault, Fault::unreachable);
}

TEST_F(Http, ADroppedReplyClosesTheConnectionAndAPostIsNotSentAgain) {
  start([&](const Request& request, const auto& reply) {
    if (request.method == "GET") return reply->send({});
    requests.put(request);
  });
  const auto kept = client();
  must(kept->send({.path = "/"}));
  EXPECT_EQ(error_of(kept->send({.method = "POST", .path = "/"})).fault, Fault::unavailable);
  requests.take();
  EXPECT_TRUE(requests.empty());
}

TEST_F(Http, TheClientGivesUpOnASilentServer) {
  start();
  dialling.timeout = 1s;
  EXPECT_EQ(error_of(ask("/later")).fault, Fault::unavailable);

  const os::Fd deaf = must(listen_on({"127.0.0.1", 0}));
  dialling.server.port = local_port(deaf.get());
  dialling.timeout = 50ms;
  EXPECT_EQ(error_of(ask("/")).fault, Fault::unreachable);
}

TEST_F(Http, AReplyMayOutliveItsServer) {
  start();
  auto asked = std::async([&] { return ask("/later"); });
  const auto reply = replies.take();
  server.reset();
  reply->begin({}, [] { ADD_FAILURE() << "called after the server's end"; });
  reply->finish();
  EXPECT_EQ(error_of(asked.get()).fault, Fault::unavailable);
}

TEST_F(Http, APortInUseIsAConflict) {
  start();
  EXPECT_EQ(error_of(Server::start(options, usual_handler())).fault, Fault::conflict);
}

TEST_F(Http, PipelinedAndChunkedRequestsAreAnsweredInOrder) {
  start();
  RawClient raw(dialling);
  raw.write(
      "POST /?a=b+c HTTP/1.1\r\nX-A: 1\r\nx-a: 2\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\non\r\n1\r\ne\r\n0\r\nAuthorization: late\r\n\r\n"
      "POST / HTTP/1.0\r\nContent-Length: 3\r\n\r\ntwo");
  EXPECT_THAT(raw.read(), testing::MatchesRegex("HTTP/1.1 200 OK.*oneHTTP/1.1 200 OK.*two"));
  const Request first = requests.take();
  EXPECT_EQ(first.query.at("a"), "b c");
  EXPECT_EQ(first.headers.at("x-a"), "1, 2");
  EXPECT_FALSE(first.headers.contains("authorization"));
}

TEST_F(Http, AClientThatExpectsContinueIsToldToGoOn) {
  start();
  RawClient raw(dialling);
  raw.write("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
  EXPECT_EQ(raw.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  raw.write("body");
  EXPECT_THAT(raw.read("body"), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, ARequestThatIsMalformedOrAmbiguousGets400) {
  start();
  for (const char* wrong :
       {"hello\r\n\r\n", "GET nowhere HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\nno colon\r\n\r\n",
        "POST / HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n\r\n",
        "POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
        "POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n"}) {
    RawClient raw(dialling);
    raw.write(wrong);
    EXPECT_THAT(raw.read(), StartsWith("HTTP/1.1 400")) << wrong;
  }
  EXPECT_TRUE(requests.empty());
}

using Limits = Loopback;

TEST_F(Limits, ABodyTooLargeGets413BeforeItIsSent) {
  options.limits.body = Bytes{1000};
  options.refusal = [](int status, const std::string& why, std::string_view /*target*/) {
    return Response{status, {}, "!" + why};
  };
  start();
  RawClient raw(dialling);
  raw.write("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1001\r\n\r\n");
  EXPECT_THAT(raw.read(), StartsWith("HTTP/1.1 413"));

  EXPECT_EQ(must(ask("/", std::string(1000, 'x'))).status, 200);
  const Response refused = must(ask("/", std::string(40 << 20, 'x')));
  EXPECT_EQ(refused.status, 413);
  EXPECT_THAT(refused.body, StartsWith("!the request's body is over"));
}

TEST_F(Limits, AChunkedBodyIsHeldToTheSameLimit) {
  options.limits.body = Bytes{1000};
  start();
  RawClient raw(dialling);
  raw.write("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n" +
            std::string(1001, 'x'));
  EXPECT_THAT(raw.read(), StartsWith("HTTP/1.1 413"));
}

TEST_F(Limits, AHeaderTooLargeGets431WhateverItsShape) {
  start();
  std::string many_fields = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 3000; ++i) many_fields += "a: b\r\n";
  const std::string endless(100'000, 'a');
  for (const std::string& large :
       {many_fields + "\r\n", "GET /" + endless, "GET / HTTP/1.1\r\na: " + endless + "\r\n\r\n",
        "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + endless}) {
    RawClient raw(dialling);
    raw.write(large);
    EXPECT_THAT(raw.read(), StartsWith("HTTP/1.1 431")) << large.substr(0, 30);
  }
}

TEST_F(Limits, AHeaderOrABodyThatTricklesInGets408) {
  options.limits.whole_header = options.limits.whole_body = 200ms;
  start();
  for (const char* opening : {"GET /", "POST / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"}) {
    RawClient raw(dialling);
    raw.write(opening);
    EXPECT_TRUE(eventually([&] { return !raw.write("a") || raw.has_news(); }));
    EXPECT_THAT(raw.read(), StartsWith("HTTP/1.1 408")) << opening;
  }
}

TEST_F(Limits, AConnectionThatNeverShakesHandsIsClosedAndItsSeatIsFreed) {
  options.limits.handshake = 300ms;
  options.limits.connections = 1;
  start();
  const os::Fd mute = must(dial(dialling.server, patience));
  EXPECT_NE(wait_for(mute.get(), POLLRDHUP, patience), 0);
  EXPECT_TRUE(eventually([&] { return ask("/").has_value(); }));
}

TEST_F(Limits, AnIdleConnectionIsClosedWithoutAWord) {
  options.limits.idle = 50ms;
  start();
  RawClient raw(dialling);
  raw.write("POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nlast");
  EXPECT_THAT(raw.read(), EndsWith("\r\n\r\nlast"));
}

TEST_F(Limits, TooManyBytesOfBodiesAtOnceGet503UntilTheyHaveGone) {
  options.limits.bodies_in_all = Bytes{100'000};
  options.limits.whole_body = patience;
  start();
  std::array<std::optional<RawClient>, 2> hoarders;
  for (auto& hoarder : hoarders) {
    hoarder.emplace(dialling);
    hoarder->write("POST / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n" + std::string(60'000, 'x'));
  }
  ASSERT_TRUE(eventually([&] { return hoarders[0]->has_news() || hoarders[1]->has_news(); }));
  EXPECT_THAT(hoarders[hoarders[0]->has_news() ? 0 : 1]->read(), StartsWith("HTTP/1.1 503"));
  hoarders = {};
  EXPECT_TRUE(eventually([&] { return must(ask("/", std::string(99'000, 'x'))).status == 200; }));
}

TEST_F(Limits, TheServerOutlastsRunningOutOfDescriptors) {
  start();
  const auto kept = client();
  must(kept->send({.path = "/"}));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{64, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<os::Fd> hoard;
  while (auto file = os::open_file("/dev/null", O_RDONLY)) hoard.push_back(*std::move(file));
  hoard.pop_back();  // one for the client, and none for the server to accept it with

  dialling.timeout = 200ms;
  EXPECT_FALSE(ask("/"));
  EXPECT_TRUE(kept->send({.path = "/"}));
  setrlimit(RLIMIT_NOFILE, &usual);
  dialling.timeout = patience;
  EXPECT_EQ(must(ask("/", "back")).body, "back");
}

TEST_F(Limits, NoDescriptorWouldReachAProgramThatWeStart) {
  const auto inheritable = [] {
    int count = 0;
    for (int fd = 0; fd < 256; ++fd) count += fcntl(fd, F_GETFD) == 0 ? 1 : 0;
    return count;
  };
  const int before = inheritable();
  start();
  const auto kept = client();
  must(kept->send({.path = "/"}));
  EXPECT_EQ(inheritable(), before);
}

}  // namespace
}  // namespace gpuyard::net
