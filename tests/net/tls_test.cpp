#include <poll.h>

#include "net/loopback.h"

namespace gpuyard::net {
namespace {

class Tls : public Loopback {
 protected:
  // Both kinds of client must come to the same verdict.
  std::string refusal() {
    const Error error = error_of(ask("/", std::string(1 << 20, 'x')));
    EXPECT_EQ(error.fault, Fault::unauthenticated) << error.message;
    const Error channel_error = error_of(open_channel(dialling, "/", {}));
    EXPECT_EQ(channel_error.fault, Fault::unauthenticated);
    EXPECT_EQ(channel_error.message, error.message);
    EXPECT_TRUE(requests.empty());
    return error.message;
  }

  std::string pin() const { return must(crypto::inspect(authority.certificate)).fingerprint; }
};

TEST_F(Tls, AClientCertificateNamesThePeerUnderEitherServerName) {
  start();
  EXPECT_EQ(must(ask("/name")).body, "nobody");
  dialling.identity = node_from(authority);
  EXPECT_EQ(must(ask("/name")).body, "node-1");
  dialling.server_name = pool_server_name;
  EXPECT_EQ(must(ask("/name")).body, "node-1");
}

TEST_F(Tls, AClientCertificateThatIsExpiredForeignOrAServersIsRefused) {
  start();
  for (const std::string_view name : {std::string_view("localhost"), pool_server_name}) {
    dialling.server_name = name;
    dialling.identity = node_from(authority, os::now() - 10s, 2s);
    EXPECT_THAT(refusal(), HasSubstr("expired"));
    dialling.identity = node_from(new_authority());
    EXPECT_THAT(refusal(), HasSubstr("another authority"));
    dialling.identity = server_from(authority);
    EXPECT_THAT(refusal(), HasSubstr("not a client's"));
  }
}

TEST_F(Tls, ACertificateThatExpiresDuringAConnectionNamesNobodyFromThen) {
  start();
  dialling.identity = node_from(authority, os::now(), 3s);
  const auto kept = client();
  EXPECT_EQ(must(kept->send({.path = "/name"})).body, "node-1");
  EXPECT_TRUE(eventually([&] { return must(kept->send({.path = "/name"})).body == "nobody"; }));
}

TEST_F(Tls, AServerIsRefusedForItsNameItsAuthorityOrItsAge) {
  start();
  dialling.server_name = "elsewhere.test";
  EXPECT_THAT(refusal(), HasSubstr("hostname mismatch"));
  dialling.server_name = "127.0.0.2";
  EXPECT_THAT(refusal(), HasSubstr("IP address mismatch"));
  dialling.server_name.reset();

  must(server->replace_identities(server_from(authority, os::now() - 2h), {}));
  EXPECT_THAT(refusal(), HasSubstr("expired"));
  must(server->replace_identities(server_from(new_authority()), {}));
  EXPECT_THAT(refusal(), HasSubstr("not trusted"));
  dialling.authority.reset();  // the system's
  EXPECT_THAT(refusal(), HasSubstr("not trusted"));
}

TEST_F(Tls, AClientsCertificateCannotServe) {
  options.own = node_from(authority);
  start();
  dialling.server_name = "node-1";
  EXPECT_THAT(refusal(), HasSubstr("purpose"));
}

TEST_F(Tls, TheAdminsCertificateIsForAllWhoDoNotAskForThePoolsName) {
  const crypto::Identity admins = new_authority();
  options.outside = server_from(admins);
  start();
  EXPECT_THAT(refusal(), HasSubstr("not trusted"));
  EXPECT_EQ(must(fetch_authority(dialling.server, pin())), authority.certificate);
  dialling.server_name = pool_server_name;
  EXPECT_TRUE(ask("/"));
  dialling.server_name = "localhost";
  dialling.authority = admins.certificate;
  EXPECT_TRUE(ask("/"));
}

TEST_F(Tls, AKeyThatDoesNotMatchItsCertificateIsAClearErrorAndChangesNothing) {
  start();
  options.outside = {must(crypto::generate_key()), options.own.certificate};
  EXPECT_THAT(error_of(server->replace_identities(options.own, options.outside)).message,
              HasSubstr("the key does not match the certificate"));
  EXPECT_TRUE(ask("/"));
  EXPECT_EQ(error_of(Server::start(options, usual_handler())).fault, Fault::invalid);
}

TEST_F(Tls, NewIdentitiesLeaveOpenConnectionsAlone) {
  start();
  const auto kept = client();
  must(kept->send({.path = "/"}));
  must(server->replace_identities(server_from(new_authority()), {}));
  EXPECT_TRUE(kept->send({.path = "/"}));
  EXPECT_FALSE(ask("/"));
}

TEST_F(Tls, OnlyTheRightPinFetchesTheAuthority) {
  start();
  EXPECT_EQ(must(fetch_authority(dialling.server, pin().substr(0, 32))), authority.certificate);
  EXPECT_EQ(error_of(fetch_authority(dialling.server, std::string(32, '0'))).fault,
            Fault::unauthenticated);
  EXPECT_EQ(error_of(fetch_authority(dialling.server, pin().substr(0, 31))).fault, Fault::invalid);
  EXPECT_TRUE(requests.empty());
}

TEST_F(Tls, ShowingThePinnedAuthorityWithoutAServersCertificateFromItFoolsNobody) {
  for (const crypto::Identity& impostor : {server_from(new_authority()), node_from(authority)}) {
    options.own = {impostor.key, impostor.certificate + authority.certificate};
    start();
    EXPECT_THAT(error_of(fetch_authority(dialling.server, pin())).message,
                HasSubstr("no valid certificate from it"));
  }
}

TEST_F(Tls, Version12IsRefused) {
  start();
  const TlsContext old = unverified_client_context();
  SSL_CTX_set_min_proto_version(old.get(), TLS1_2_VERSION);
  SSL_CTX_set_max_proto_version(old.get(), TLS1_2_VERSION);
  EXPECT_THAT(error_of(TlsSocket::connect(old.get(), dialling)).message,
              HasSubstr("does not speak TLS 1.3"));  // the words for the server's version alert
  SSL_CTX_set_max_proto_version(old.get(), TLS1_3_VERSION);
  EXPECT_TRUE(TlsSocket::connect(old.get(), dialling));
}

TEST_F(Tls, PlainHttpIsHungUpOn) {
  start();
  const os::Fd plain = must(dial(dialling.server, patience));
  must(os::write_all(plain.get(), "GET / HTTP/1.1\r\n\r\n", "the socket"));
  EXPECT_NE(wait_for(plain.get(), POLLRDHUP, patience), 0);
  EXPECT_TRUE(requests.empty());
}

}  // namespace
}  // namespace gpuyard::net
