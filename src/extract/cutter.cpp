#include "extract/cutter.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace gpuyard::extract {
namespace {

// A sentence up to this long ends one passage and also begins the next.
constexpr std::size_t max_overlap_bytes = 200;

bool continues_a_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

// By its first byte: U+3000 to U+9FFF, and the full-width forms.
bool is_wide(char first) {
  const auto byte = static_cast<unsigned char>(first);
  return (byte >= 0xe3 && byte <= 0xe9) || byte == 0xef;
}

std::string_view cut_to(std::string_view input, std::size_t size) {
  if (input.size() <= size) return input;
  while (size > 1 && continues_a_character(input[size])) --size;
  return input.substr(0, size);
}

// The first sentence with the blank after it, or as many of its words as fit a passage.
std::string_view first_sentence(std::string_view input) {
  static constexpr std::array<std::string_view, 8> ends = {"\n", ". ", "? ", "! ",
                                                           "。", "？", "！", "；"};
  const std::string_view most = cut_to(input, max_passage_bytes);
  for (std::size_t at = 0; at < most.size(); ++at) {
    for (const std::string_view end : ends) {
      if (most[at] == end[0] && most.substr(at).starts_with(end))
        return most.substr(0, at + end.size());
    }
  }
  const std::size_t blank = most.rfind(' ');
  const bool between_words = most.size() < input.size() && blank != std::string_view::npos;
  return between_words ? most.substr(0, blank + 1) : most;
}

Failure too_much() {
  return invalid("it has more than {} of text, or {} passages; split it into several files",
                 max_text, max_passages);
}

}  // namespace

std::string unwrapped(std::string_view input) {
  std::string out;
  bool blank = false;
  bool line_end = false;
  bool after_wide = false;
  for (std::size_t at = 0; at < input.size(); ++at) {
    const char byte = input[at];
    const bool no_break_space = input.substr(at).starts_with("\u00a0");
    if (no_break_space || static_cast<unsigned char>(byte) <= ' ') {
      at += no_break_space ? 1 : 0;
      blank = true;
      line_end = line_end || byte == '\n';
      continue;
    }
    if (blank && !out.empty() && !(line_end && after_wide && is_wide(byte))) out += ' ';
    blank = line_end = false;
    if (!continues_a_character(byte)) after_wide = is_wide(byte);
    out += byte;
  }
  return out;
}

Status Cutter::paragraph(std::string_view words) {
  words = trimmed(words);
  if (words.empty()) return {};
  bytes_ += std::ssize(words);
  if (bytes_ > max_text.count) return too_much();
  bare_heading_ = false;
  if (!open_.empty()) open_ += '\n';
  std::string_view last;
  while (!words.empty()) {
    const std::string_view sentence = first_sentence(words);
    words.remove_prefix(sentence.size());
    if (open_.size() + sentence.size() > max_passage_bytes) {
      close_passage();
      if (last.size() <= std::min(max_overlap_bytes, max_passage_bytes - sentence.size()))
        open_ = last;
    }
    open_ += sentence;
    last = sentence;
  }
  return passages_.size() > max_passages ? too_much() : Status();
}

Status Cutter::heading(int level, std::string_view words) {
  const std::string line = unwrapped(words);
  // What is that long has only been styled as a heading.
  if (line.empty() || line.size() > max_heading_bytes / 2) return paragraph(line);
  close_section(level);
  headings_.erase(headings_.lower_bound(level), headings_.end());
  headings_[level] = line;
  bare_heading_ = true;
  return passages_.size() > max_passages ? too_much() : Status();
}

void Cutter::page(int number) {
  close_passage();
  page_ = number;
}

void Cutter::leave_headings() {
  close_section(0);
  headings_.clear();
  bare_heading_ = false;
}

Result<std::vector<Passage>> Cutter::finish() {
  leave_headings();
  if (passages_.size() > max_passages) return too_much();
  return std::move(passages_);
}

// A heading with nothing under it would be lost, so it becomes its own text.
void Cutter::close_section(int next_level) {
  if (bare_heading_ && next_level <= headings_.rbegin()->first) open_ = headings_.rbegin()->second;
  close_passage();
}

void Cutter::close_passage() {
  Passage passage{std::string(trimmed(std::exchange(open_, {}))), page_};
  if (passage.text.empty()) return;
  for (const auto& [_, above] : std::views::reverse(headings_)) {
    std::string path = above + (passage.heading ? " > " + *passage.heading : "");
    if (path.size() > max_heading_bytes) break;
    passage.heading = std::move(path);
  }
  passages_.push_back(std::move(passage));
}

}  // namespace gpuyard::extract
