// The lines of `top`, and what keys do to them. It knows no terminal and no server.
#pragma once

#include <array>

#include "cli/top_feed.h"
#include "cli/top_pane.h"

namespace gpuyard::cli::top {

enum class Key : std::uint8_t {
  up,
  down,
  page_up,
  page_down,
  home,
  end,
  next_pane,
  sort,
  reverse,
  suspend,
  interrupt,
  quit
};

// Takes the keys out of what was typed, and leaves the beginning of one that is not yet whole.
std::vector<Key> take_keys(std::string& typed);

class View {
 public:
  static std::vector<std::string> card_orders();  // "node", "load" and so on

  explicit View(bool coloured) : coloured_(coloured) {}

  Status sort_cards(std::string_view by);
  void show(const Snapshot& pool, Time now);
  void press(Key key);

  // No more lines than `height`, and none wider than `width`.
  std::vector<std::string> screen(std::size_t height, std::size_t width, std::string_view trouble);
  std::string everything() const;

 private:
  struct Part {
    std::string title;
    std::string if_empty;
    std::string remark;
    Pane pane;
    Order order;
    std::size_t first = 0;
  };

  std::array<std::size_t, 3> heights_within(std::size_t height) const;
  std::string heading_of(const Part& part, std::size_t rows, std::size_t width) const;

  const bool coloured_;
  std::string summary_;
  std::string problem_;
  std::array<Part, 3> parts_ = {{{"Cards", "the pool has none"}, {"Teams"}, {"Queue", "empty"}}};
  std::size_t chosen_ = 0;
  std::size_t page_ = 1;  // the chosen part's rows on the last screen
};

}  // namespace gpuyard::cli::top
