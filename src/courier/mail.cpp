// SMTP. The message is plain text in base64, so nothing in it can be a header, markup or its end.
#include <algorithm>

#include "base/text.h"
#include "courier/call.h"
#include "courier/media.h"
#include "fetch/digest.h"
#include "os/system.h"

namespace gpuyard::courier {
namespace {

constexpr std::size_t bytes_in_a_word = 39;  // so that a line of them keeps within 76 columns
constexpr std::size_t bytes_in_a_line = 57;

// RFC 2047. What only looks like an encoded word must be encoded too.
std::string subject_field(std::string_view subject) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~'; };
  if (std::ranges::all_of(subject, plain) && subject.find("=?") == std::string_view::npos)
    return std::string(subject);
  std::vector<std::string> words;
  while (!subject.empty()) {
    const std::string_view part = head_of(subject, bytes_in_a_word);
    words.push_back(text("=?UTF-8?B?{}?=", fetch::base64(part)));
    subject.remove_prefix(part.size());
  }
  return joined(words, "\r\n ");
}

std::string message_of(const Parcel& parcel) {
  const std::string& from = *parcel.receiver.from;
  std::string message = text(
      "Date: {}\r\nFrom: gpuyard <{}>\r\nTo: {}\r\nSubject: {}\r\nMessage-ID: <{}{}>\r\n"
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=UTF-8\r\nContent-Transfer-Encoding: base64\r\n\r\n",
      utc_text(os::now(), "%a, %d %b %Y %H:%M:%S +0000"), from, joined(parcel.to, ",\r\n "),
      subject_field(parcel.subject), parcel.id, from.substr(from.find('@')));
  std::string body;
  for (const Line& line : parcel.lines) body += line.text + "\r\n";
  body += text("\r\n{}\r\n", parcel.link);
  for (std::size_t at = 0; at < body.size(); at += bytes_in_a_line)
    message += fetch::base64(std::string_view(body).substr(at, bytes_in_a_line)) + "\r\n";
  return message;
}

std::size_t on_read(char* bytes, std::size_t /*one*/, std::size_t room, void* context) {
  auto& unsent = *static_cast<std::string_view*>(context);
  const std::size_t size = unsent.copy(bytes, room);
  unsent.remove_prefix(size);
  return size;
}

}  // namespace

Status send_mail(const Parcel& parcel) {
  const Receiver& receiver = parcel.receiver;
  const std::string message = message_of(parcel);
  std::string_view unsent = message;
  // The path is the name by which we greet the server.
  Call call(receiver, text("{}/{}", TRY(parse_endpoint(receiver.url)).origin(), os::host_name()));
  call.set(CURLOPT_USE_SSL,
           static_cast<long>(receiver.plaintext ? CURLUSESSL_NONE : CURLUSESSL_ALL));
  call.set(CURLOPT_MAIL_FROM, receiver.from->c_str());
  call.set_list(CURLOPT_MAIL_RCPT, parcel.to);
  call.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);  // one admin who has left must not deafen the rest
  call.set(CURLOPT_UPLOAD, 1L);
  call.set(CURLOPT_READFUNCTION, on_read);
  call.set(CURLOPT_READDATA, &unsent);
  Status sent = call.perform();
  const std::string& complaint = call.complaint();
  if (sent || complaint.empty()) return sent;

  // 421 and 530 say that the server is closing, or wants a login, whatever the message.
  const std::string& detail = sent.error().message;
  const bool of_the_message = (detail.starts_with("RCPT") || unsent.empty()) &&
                              !complaint.starts_with("421") && !complaint.starts_with("530");
  if (!of_the_message) return fail(Fault::unavailable, "{} (it said: {})", detail, complaint);
  return fail(complaint[0] == '5' ? message_refused : message_put_off,
              "it would not take the mail to {}: {}", joined(parcel.to, ", "), complaint);
}

}  // namespace gpuyard::courier
