#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "crypto/certificates.h"
#include "crypto/openssl.h"
#include "crypto/secrets.h"

namespace gpuyard::crypto {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr Time today = from_unix_seconds(1'800'000'000);

Certificate first_of(std::string_view pem) {
  return std::move(read_certificates(pem).value().front());
}

class Certificates : public testing::Test {
 protected:
  // OpenSSL's verdict in its strict mode, which is Python's since 3.13.
  int verdict(std::string_view certificate, int purpose, Time when = today) const {
    const Certificate leaf = first_of(certificate);
    const Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
    const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
    X509_STORE_add_cert(store.get(), first_of(authority.certificate).get());
    X509_STORE_CTX_init(check.get(), store.get(), leaf.get(), nullptr);
    X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_X509_STRICT);
    X509_STORE_CTX_set_purpose(check.get(), purpose);
    X509_STORE_CTX_set_time(check.get(), 0, unix_seconds(when));
    X509_verify_cert(check.get());
    return X509_STORE_CTX_get_error(check.get());
  }

  Identity authority = create_authority("lab", today).value();
  std::string key = generate_key().value();
  std::string request = create_request(key).value();
};

TEST_F(Certificates, AnAuthorityLastsTwentyYearsAndSignsOnlyLeaves) {
  const CertificateFacts facts = inspect(authority.certificate).value();
  EXPECT_EQ(facts.common_name, "lab");
  EXPECT_EQ(facts.not_after, today + std::chrono::years(20));
  EXPECT_THAT(facts.fingerprint, MatchesRegex("[0-9a-f]{64}"));
  EXPECT_EQ(X509_get_pathlen(first_of(authority.certificate).get()), 0);
}

TEST_F(Certificates, AServersIsGoodOnlyForServingItsHosts) {
  const std::vector<std::string> hosts{"head.lab", "10.0.0.5", "fe80::1%eth0", "a,DNS:b"};
  const Identity server = issue_server(authority, hosts, today, 24h).value();
  EXPECT_EQ(verdict(server.certificate, X509_PURPOSE_SSL_SERVER), X509_V_OK);
  EXPECT_EQ(verdict(server.certificate, X509_PURPOSE_SSL_CLIENT), X509_V_ERR_INVALID_PURPOSE);
  EXPECT_TRUE(server.certificate.ends_with(authority.certificate));

  const Certificate leaf = first_of(server.certificate);
  EXPECT_EQ(X509_check_host(leaf.get(), "head.lab", 0, 0, nullptr), 1);
  EXPECT_EQ(X509_check_ip_asc(leaf.get(), "10.0.0.5", 0), 1);
  EXPECT_EQ(X509_check_ip_asc(leaf.get(), "fe80::1", 0), 1);
  EXPECT_EQ(X509_check_host(leaf.get(), "b", 0, 0, nullptr), 0);
}

TEST_F(Certificates, AClientsIsGoodOnlyForBeingAClientAndHoldsTheRequestedKey) {
  const std::string name = "机房-" + std::string(100, 'n');
  const std::string client = issue_client(authority, request, name, today, 24h).value();
  EXPECT_EQ(verdict(client, X509_PURPOSE_SSL_CLIENT), X509_V_OK);
  EXPECT_EQ(verdict(client, X509_PURPOSE_SSL_SERVER), X509_V_ERR_INVALID_PURPOSE);
  EXPECT_EQ(inspect(client)->common_name, name);
  EXPECT_EQ(inspect(client)->key_fingerprint, requested_key_fingerprint(request).value());
  EXPECT_TRUE(read_identity({key, client}));
}

TEST_F(Certificates, TheyBeginAnHourEarlyButEndOnTime) {
  const std::string client = issue_client(authority, request, "n", today, 2s).value();
  EXPECT_EQ(inspect(client)->not_before, today - 1h);
  EXPECT_EQ(inspect(client)->not_after, today + 2s);
  EXPECT_EQ(verdict(client, X509_PURPOSE_SSL_CLIENT, today - 59min), X509_V_OK);
  EXPECT_EQ(verdict(client, X509_PURPOSE_SSL_CLIENT, today + 1s), X509_V_OK);
  EXPECT_EQ(verdict(client, X509_PURPOSE_SSL_CLIENT, today + 3s), X509_V_ERR_CERT_HAS_EXPIRED);
}

TEST_F(Certificates, ARequestMustBeSignedByTheKeyThatItNames) {
  const Owned<X509_REQ, X509_REQ_free> forged(X509_REQ_new());
  X509_REQ_set_pubkey(forged.get(), read_key(authority.key)->get());
  X509_REQ_sign(forged.get(), read_key(key)->get(), EVP_sha256());
  const auto pem = written_by([&](BIO* out) { return PEM_write_bio_X509_REQ(out, forged.get()); });
  EXPECT_THAT(requested_key_fingerprint(pem).error().message, HasSubstr("not signed by"));
  EXPECT_FALSE(issue_client(authority, pem, "n", today, 1h));
}

TEST_F(Certificates, ARequestForAnotherKindOfKeyIsRefused) {
  const Key other(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-384"));
  const std::string pem = written_by([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, other.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  EXPECT_THAT(requested_key_fingerprint(create_request(pem).value()).error().message,
              HasSubstr("P-256"));
}

TEST_F(Certificates, TextThatIsNotTheRightPemIsInvalid) {
  const std::string cut = authority.certificate.substr(0, 200);
  for (const std::string& junk : {std::string(), std::string("hello"), cut}) {
    EXPECT_EQ(inspect(junk).error().fault, Fault::invalid);
    EXPECT_EQ(create_request(junk).error().fault, Fault::invalid);
    EXPECT_EQ(requested_key_fingerprint(junk).error().fault, Fault::invalid);
  }
  EXPECT_FALSE(inspect(key));
  EXPECT_FALSE(read_certificates(authority.certificate + cut));
}

TEST_F(Certificates, BadNamesAndMismatchedKeysAreRefused) {
  EXPECT_FALSE(issue_server(authority, {}, today, 1h));
  EXPECT_FALSE(issue_server(authority, {"two words"}, today, 1h));
  EXPECT_FALSE(issue_client(authority, request, "", today, 1h));
  EXPECT_FALSE(issue_client(authority, request, "\xff", today, 1h));
  EXPECT_THAT(issue_server({key, authority.certificate}, {"a"}, today, 1h).error().message,
              HasSubstr("does not match"));
}

TEST_F(Certificates, AKeyWithAPassphraseIsRefusedWithoutAskingForIt) {
  const std::string locked = written_by([&](BIO* out) {
    return PEM_write_bio_PrivateKey_traditional(out, read_key(key)->get(), EVP_aes_128_cbc(),
                                                unsigned_bytes("secret"), 6, nullptr, nullptr);
  });
  EXPECT_THAT(read_key(locked).error().message, HasSubstr("passphrase"));
}

TEST(Secrets, Sha256GivesThePublishedDigests) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(sha256_hex({}), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

TEST(Secrets, RandomHexHasTwoDigitsAByteAndDoesNotRepeat) {
  EXPECT_THAT(random_hex(16), MatchesRegex("[0-9a-f]{32}"));
  EXPECT_NE(random_hex(16), random_hex(16));
  EXPECT_EQ(random_hex(0), "");
}

TEST(Secrets, SealedBytesOpenOnlyWithTheirSecret) {
  const std::string secret = random_hex(64);
  for (const std::string& plain : {std::string(), std::string("a\0b", 3), random_hex(100'000)}) {
    const std::string sealed = seal(secret, plain);
    EXPECT_EQ(unseal(secret, sealed).value(), plain);
    EXPECT_NE(sealed, seal(secret, plain));
    EXPECT_FALSE(unseal(random_hex(64), sealed));
    EXPECT_FALSE(unseal(sha256_hex(secret), sealed));
  }
  EXPECT_THAT(seal(secret, "the plain text"), Not(HasSubstr("plain")));
}

TEST(Secrets, AnyChangeToSealedBytesIsNoticed) {
  const std::string sealed = seal("secret", "some text");
  for (std::size_t i = 0; i < sealed.size(); ++i) {
    std::string changed = sealed;
    changed[i] ^= 1;
    EXPECT_FALSE(unseal("secret", changed)) << i;
    EXPECT_FALSE(unseal("secret", sealed.substr(0, i))) << i;
  }
}

}  // namespace
}  // namespace gpuyard::crypto
