// A table that is sorted, and fitted into a part of the screen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuyard::cli::top {

enum class Tone : std::uint8_t { plain, faint, good, warning, bad, heading, chosen };

// One line of the screen. All text passes through it, and is made printable there.
class Line {
 public:
  Line(std::size_t width, bool coloured) : left_(width), coloured_(coloured) {}

  Line& add(std::string_view words, Tone tone = Tone::plain);  // cut off at the line's end
  Line& add(std::string_view words, Tone tone, std::size_t width, bool to_the_right = false);
  std::string take();

 private:
  std::string out_;
  std::size_t left_;
  std::size_t gap_ = 0;  // spaces that are written only if something follows
  bool coloured_;
};

struct Column {
  std::string title;
  bool figures = false;  // they stand to the right
  int spare = 0;         // on a narrow screen the highest are left out first, and 0 never
  bool sorts = false;    // by the cells' `rank`, highest first
};

struct Cell {
  std::string words;
  Tone tone = Tone::plain;
  std::optional<double> rank;
};

struct Order {
  std::size_t column = 0;  // the first keeps the server's order
  bool reversed = false;
};

class Pane {
 public:
  Pane() = default;
  Pane(std::vector<Column> columns, std::vector<std::vector<Cell>> rows);

  std::size_t size() const { return rows_.size(); }
  const std::vector<Column>& columns() const { return columns_; }
  void sort(Order order);

  // The titles, and then up to `count` rows. The last column gets whatever width is left.
  std::vector<std::string> lines(std::size_t first, std::size_t count, std::size_t width,
                                 bool coloured) const;

 private:
  std::vector<std::size_t> widths_within(std::size_t width) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::size_t> widths_;
  std::vector<std::size_t> order_;
};

}  // namespace gpuyard::cli::top
