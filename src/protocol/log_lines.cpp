#include "protocol/log_lines.h"

#include <algorithm>
#include <utility>

namespace gpuyard::protocol {
namespace {

constexpr char escape = 0x1b;
constexpr std::size_t longest_character = 4;

// Of the sequence that begins with an escape (ECMA-48).
std::size_t sequence_size(std::string_view rest) {
  if (rest.size() < 2) return rest.size();
  if (rest[1] == ']') return std::min(rest.find_first_of("\a\x1b", 2), rest.size());
  const bool control = rest[1] == '[';
  std::size_t at = control ? 2 : 1;
  while (at < rest.size() && rest[at] >= ' ' && rest[at] < (control ? '@' : '0')) ++at;
  return std::min(at + 1, rest.size());
}

}  // namespace

void LineCutter::feed(std::string_view bytes, const OnLine& on_line) {
  offset_ += std::ssize(bytes);
  frames_.feed(bytes, [&](Stream /*stream*/, std::string_view output) { take(output, on_line); });
}

void LineCutter::take(std::string_view output, const OnLine& on_line) {
  while (!output.empty()) {
    const std::size_t end = output.find('\n');
    std::string_view rest = output.substr(0, end);
    for (std::size_t at = 0; (at = rest.find('\r')) != std::string_view::npos;) {
      add(rest.substr(0, at), on_line);
      returned_ = true;
      rest.remove_prefix(at + 1);
    }
    add(rest, on_line);
    if (end == std::string_view::npos) return;
    end_line(on_line);
    output.remove_prefix(end + 1);
  }
}

void LineCutter::add(std::string_view part, const OnLine& on_line) {
  if (part.empty()) return;
  if (std::exchange(returned_, false)) line_.clear();
  if (line_.size() + part.size() <= longest_log_line) return void(line_ += part);
  for (const char c : part) {
    const bool continues = (c & 0xC0) == 0x80;
    if (line_.size() >= longest_log_line + (continues ? longest_character : 0)) end_line(on_line);
    line_ += c;
  }
}

void LineCutter::end_line(const OnLine& on_line) {
  if (on_line) on_line(ended_, line_);
  ++ended_;
  line_.clear();
  returned_ = false;
}

std::string without_controls(std::string_view line) {
  std::string shown;
  while (!line.empty()) {
    const auto c = static_cast<unsigned char>(line.front());
    if (c >= ' ' ? c != 0x7f : c == '\t') shown += line.front();
    line.remove_prefix(c == escape ? sequence_size(line) : 1);
  }
  return shown;
}

}  // namespace gpuyard::protocol
