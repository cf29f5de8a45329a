// The robots of DingTalk, WeCom, Feishu and Slack, each sent the plainest message that it has.
#include "base/text.h"
#include "codec/json_view.h"
#include "courier/call.h"
#include "courier/media.h"
#include "fetch/digest.h"
#include "fetch/http.h"
#include "os/system.h"

namespace gpuyard::courier {
namespace {

using codec::json_string;

constexpr std::size_t longest_line = 1000;
constexpr std::size_t room_for_the_count = 20;

// Of the text. DingTalk and Feishu take 20,000 bytes of JSON, in which a text may double.
std::size_t most_bytes(Medium type) {
  if (type == Medium::wecom) return 2048;
  return type == Medium::slack ? 4000 : 8000;
}

// Even in plain text they find mentions and tags. Only Slack has escapes for them, so elsewhere
// the full-width characters stand in.
std::string defused(std::string_view words, Medium type) {
  const bool slack = type == Medium::slack;
  std::string out;
  for (const char c : words) {
    switch (c) {
      case '@': out += "＠"; break;
      case '<': out += slack ? "&lt;" : "＜"; break;
      case '>': out += slack ? "&gt;" : "＞"; break;
      case '&': out += slack ? "&amp;" : "&"; break;
      default: out += c;
    }
  }
  return out;
}

// As a JSON string. The lines that do not fit are counted.
std::string content_of(const Parcel& parcel) {
  const Medium type = parcel.receiver.type;
  const std::string foot = "\n" + defused(parcel.link, type);
  std::string content = clipped(defused(parcel.subject, type), longest_line / 2);
  for (std::size_t left = parcel.lines.size(); const Line& line : parcel.lines) {
    const std::string next = "\n" + clipped(defused(line.text, type), longest_line);
    if (content.size() + next.size() + foot.size() + room_for_the_count > most_bytes(type)) {
      content += text("\n... (+{})", left);
      break;
    }
    content += next;
    --left;
  }
  return json_string(content + foot);
}

// These answer 200 to a message that they refuse, and say so in the body.
Status check_verdict(const std::string& reply, const char* code_key, const char* message_key) {
  const codec::JsonObject verdict(codec::JsonView::of(reply).value_or(codec::JsonView()));
  const auto code = verdict[code_key].integer();
  if (code == 0) return {};
  if (!code)
    return fail(Fault::unavailable, "it does not answer as a robot; check `url`: {}", reply);
  return fail(Fault::unavailable, "it answered with error {}: {}", *code,
              verdict[message_key].string());
}

// WeCom takes the same, but has no signature.
Status send_to_dingtalk(const Receiver& receiver, const std::string& content) {
  std::string url = receiver.url;
  if (receiver.secret) {
    const std::int64_t milliseconds = os::now().time_since_epoch().count();
    const std::string signature =
        fetch::hmac_sha256(*receiver.secret, text("{}\n{}", milliseconds, *receiver.secret));
    url += text("{}timestamp={}&sign={}", url.find('?') == std::string::npos ? '?' : '&',
                milliseconds, fetch::url_encoded(fetch::base64(signature)));
  }
  const std::string body = text(R"({{"msgtype":"text","text":{{"content":{}}}}})", content);
  return check_verdict(TRY(Call(receiver, url).post(body)), "errcode", "errmsg");
}

// Its "text" messages have markup for links, and the text within a "post" has none.
Status send_to_feishu(const Receiver& receiver, const std::string& content) {
  std::string proof;
  if (receiver.secret) {
    const std::int64_t seconds = unix_seconds(os::now());
    const std::string signature = fetch::hmac_sha256(text("{}\n{}", seconds, *receiver.secret), "");
    proof = text(R"("timestamp":"{}","sign":"{}",)", seconds, fetch::base64(signature));
  }
  const std::string post = text(R"({{"content":[[{{"tag":"text","text":{}}}]]}})", content);
  const std::string body = text(R"({{{}"msg_type":"post","content":{{"post":{{"{}":{}}}}}}})",
                                proof, receiver.language == Language::zh ? "zh_cn" : "en_us", post);
  return check_verdict(TRY(Call(receiver, receiver.url).post(body)), "code", "msg");
}

Status send_to_slack(const Receiver& receiver, const std::string& content) {
  const std::string body =
      text(R"({{"text":{},"mrkdwn":false,"unfurl_links":false,"unfurl_media":false}})", content);
  const std::string reply = TRY(Call(receiver, receiver.url).post(body));
  if (trimmed(reply) == "ok") return {};
  return fail(Fault::unavailable, "it does not answer as Slack; check `url`: {}", reply);
}

}  // namespace

Status send_to_chat(const Parcel& parcel) {
  const Receiver& receiver = parcel.receiver;
  const std::string content = content_of(parcel);
  if (receiver.type == Medium::slack) return send_to_slack(receiver, content);
  if (receiver.type == Medium::feishu) return send_to_feishu(receiver, content);
  return send_to_dingtalk(receiver, content);
}

}  // namespace gpuyard::courier
