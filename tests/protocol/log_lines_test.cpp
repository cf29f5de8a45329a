#include "protocol/log_lines.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace gpuyard::protocol {
namespace {

using testing::ElementsAre;

// The last is the line that is still open.
std::vector<std::string> lines_of(std::string_view output, std::size_t piece) {
  const std::size_t half = output.size() / 2;
  const std::string log =
      log_frame(Stream::out, output.substr(0, half)) + log_frame(Stream::err, output.substr(half));
  LineCutter cutter;
  std::vector<std::string> lines;
  for (std::size_t at = 0; at < log.size(); at += piece) {
    cutter.feed(std::string_view(log).substr(at, piece),
                [&](std::int64_t number, std::string_view line) {
                  EXPECT_EQ(number, std::ssize(lines));
                  lines.emplace_back(line);
                });
  }
  lines.push_back(cutter.open_line());
  return lines;
}

TEST(LogLines, AreWhatATerminalLeavesHoweverTheBytesCome) {
  for (const std::size_t piece : {1, 2, 7, 100})
    EXPECT_THAT(lines_of("a\r\n\n1%\r2%\r\r3%\nb\r", piece), ElementsAre("a", "", "3%", "b"));
}

TEST(LogLines, ALongOneIsCutBetweenCharacters) {
  std::string output;
  for (int i = 0; i < 2000; ++i) output += "字";
  const auto lines = lines_of(output, 1);
  EXPECT_EQ(lines, lines_of(output, 5000));
  EXPECT_EQ(lines.size(), 3);
  EXPECT_THAT(lines, testing::Each(testing::Truly(is_utf8)));
  EXPECT_EQ(joined(lines, ""), output);
  EXPECT_EQ(lines_of(std::string(9000, '\x80'), 5000).size(), 5);
}

TEST(LogLines, ColoursTitlesAndControlsAreLeftOut) {
  EXPECT_EQ(without_controls("\x1b[1;31mred\x1b[0m\x1b(B\t\x1b]0;title\a\bend\x1b["), "red\tend");
  EXPECT_EQ(without_controls("\x1b]8;;https://a\x1b\\link\x1b]8;;\x1b\\"), "link");
}

}  // namespace
}  // namespace gpuyard::protocol
