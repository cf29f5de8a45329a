// Cuts a document's paragraphs into passages, none of which crosses a page or a heading.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "extract/extraction.h"

namespace gpuyard::extract {

// On one line. Chinese has no spaces, so a line's end between two of its characters leaves none.
std::string unwrapped(std::string_view input);

// What adds text is Fault::invalid once there is more than a document may have.
class Cutter {
 public:
  Status paragraph(std::string_view words);
  Status heading(int level, std::string_view words);
  void page(int number);
  void leave_headings();  // what follows is under none

  Result<std::vector<Passage>> finish();

 private:
  void close_passage();
  void close_section(int next_level);

  std::vector<Passage> passages_;
  std::string open_;
  std::map<int, std::string> headings_;  // by level
  bool bare_heading_ = false;            // nothing has followed the last one
  std::optional<int> page_;
  std::int64_t bytes_ = 0;
};

}  // namespace gpuyard::extract
