#include "courier/call.h"

#include "base/text.h"
#include "base/version.h"
#include "courier/parcel.h"
#include "os/system.h"

namespace gpuyard::courier {
namespace {

constexpr long connect_seconds = 10;
constexpr std::size_t kept_of_a_reply = 64 << 10;

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
  auto& body = *static_cast<std::string*>(context);
  if (body.size() < kept_of_a_reply) body.append(bytes, size);
  return size;
}

// libcurl gives an SMTP server's replies as headers.
std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
  const std::string_view line = trimmed({bytes, size});
  if (line.size() >= 3 && all_digits(line.substr(0, 3)) && line[0] >= '4')
    *static_cast<std::string*>(context) = line;
  return size;
}

}  // namespace

Call::Call(const Receiver& receiver, const std::string& url) : curl_(curl_easy_init()) {
  INVARIANT(curl_ != nullptr);
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, receiver.type == Medium::mail ? "smtp,smtps" : "http,https");
  set(CURLOPT_USERAGENT, text("gpuyard/{}", version()).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(time_limit.count()));
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &body_);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &complaint_);
  if (receiver.username) {
    set(CURLOPT_USERNAME, receiver.username->c_str());
    set(CURLOPT_PASSWORD, receiver.secret->c_str());
  }
  if (receiver.ca) {
    curl_blob authorities{const_cast<char*>(receiver.ca->data()), receiver.ca->size(),
                          CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &authorities);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  } else if (const auto file = os::variable("SSL_CERT_FILE")) {
    set(CURLOPT_CAINFO, file->c_str());
  }
}

Call::~Call() {
  curl_easy_cleanup(curl_);
  for (curl_slist* list : lists_) curl_slist_free_all(list);
}

void Call::set_list(CURLoption option, const std::vector<std::string>& items) {
  curl_slist*& list = lists_.emplace_back();
  for (const std::string& item : items) list = curl_slist_append(list, item.c_str());
  set(option, list);
}

Status Call::perform() {
  if (!understood_) return invalid("the server's libcurl is older than 7.85, or lacks a protocol");
  const CURLcode code = curl_easy_perform(curl_);
  if (code == CURLE_OK) return {};
  const char* advice = "";
  if (code == CURLE_PEER_FAILED_VERIFICATION) advice = "; give its authority as `ca`";
  if (code == CURLE_SSL_CACERT_BADFILE) advice = "; check `ca`";
  if (code == CURLE_LOGIN_DENIED) advice = "; check `username` and `secret`";
  if (code == CURLE_USE_SSL_FAILED) advice = "; use smtps://, or allow `plaintext: true`";
  return fail(Fault::unavailable, "{}{}",
              detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(code), advice);
}

Result<std::string> Call::post(const std::string& json, std::vector<std::string> headers) {
  headers.emplace_back("Content-Type: application/json; charset=utf-8");
  headers.emplace_back("Expect:");
  set_list(CURLOPT_HTTPHEADER, headers);
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(json.size()));
  set(CURLOPT_POSTFIELDS, json.data());
  TRY(perform());
  long status = 0;
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 == 2) return body_;
  if (status / 100 == 3) {
    return fail(Fault::unavailable,
                "it answered {}, and redirects are not followed; give the final address as `url`",
                status);
  }
  return fail(Fault::unavailable, "it answered {}{}{}", status, body_.empty() ? "" : ": ",
              trimmed(body_));
}

}  // namespace gpuyard::courier
