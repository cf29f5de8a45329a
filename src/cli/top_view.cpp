#include "cli/top_view.h"

#include <algorithm>

#include "base/text.h"
#include "cli/top_tables.h"

namespace gpuyard::cli::top {
namespace {

constexpr std::size_t unlimited = 1 << 20;
constexpr std::size_t rows_of_the_others = 5;
constexpr std::size_t least_rows_of_the_chosen = 6;
constexpr std::size_t longest_key = 16;  // bytes

constexpr std::array<std::pair<std::string_view, Key>, 28> keys = {
    {{"\033[A", Key::up},       {"\033OA", Key::up},      {"k", Key::up},
     {"\033[B", Key::down},     {"\033OB", Key::down},    {"j", Key::down},
     {"\033[5~", Key::page_up}, {"b", Key::page_up},      {"\033[6~", Key::page_down},
     {" ", Key::page_down},     {"\033[H", Key::home},    {"\033OH", Key::home},
     {"\033[1~", Key::home},    {"\033[7~", Key::home},   {"g", Key::home},
     {"\033[F", Key::end},      {"\033OF", Key::end},     {"\033[4~", Key::end},
     {"\033[8~", Key::end},     {"G", Key::end},          {"\t", Key::next_pane},
     {"s", Key::sort},          {"r", Key::reverse},      {"\032", Key::suspend},
     {"\003", Key::interrupt},  {"\034", Key::interrupt}, {"q", Key::quit},
     {"Q", Key::quit}}};

// Of the first key; 0 if more of it is to come.
std::size_t length_of_key(std::string_view typed) {
  if (typed[0] != '\033') return 1;
  if (typed.size() == 1) return 0;
  if (typed[1] != '[' && typed[1] != 'O') return 1;
  for (std::size_t at = 2; at < typed.size(); ++at) {
    if (typed[at] < ' ' || at == longest_key) return at;
    if (typed[at] >= '@') return at + 1;
  }
  return 0;
}

}  // namespace

std::vector<Key> take_keys(std::string& typed) {
  std::vector<Key> taken;
  while (const std::size_t length = typed.empty() ? 0 : length_of_key(typed)) {
    for (const auto& [bytes, key] : keys) {
      if (bytes == std::string_view(typed).substr(0, length)) taken.push_back(key);
    }
    typed.erase(0, length);
  }
  return taken;
}

std::vector<std::string> View::card_orders() {
  const Pane pane = cards_pane({}, {});
  std::vector<std::string> orders;
  for (const Column& column : pane.columns()) {
    if (orders.empty() || column.sorts) orders.push_back(folded(column.title));
  }
  return orders;
}

Status View::sort_cards(std::string_view by) {
  const std::vector<std::string> orders = card_orders();
  if (std::ranges::count(orders, by) == 0)
    return invalid("{} is not one of {}", quoted(by), joined(orders, ", "));
  const Pane pane = cards_pane({}, {});
  while (folded(pane.columns()[parts_[0].order.column].title) != by) ++parts_[0].order.column;
  return {};
}

void View::show(const Snapshot& pool, Time now) {
  summary_ = summary_of(pool.status);
  problem_ = pool.status.problem.value_or("");
  auto& [cards, teams, queue] = parts_;
  cards.pane = cards_pane(pool.cards, now);
  teams.pane = teams_pane(pool.teams);
  queue.pane = queue_pane(pool.queue, now);
  const auto queued = pool.status.jobs.find("queued");
  const std::int64_t more =
      queued == pool.status.jobs.end() ? 0 : queued->second - std::ssize(pool.queue);
  queue.if_empty = more > 0 ? "none of your teams'" : "empty";
  queue.remark = more > 0 ? text("; {} more in the pool", more) : "";
  for (Part& part : parts_) part.pane.sort(part.order);
}

void View::press(Key key) {
  auto& [_, if_empty, remark, pane, order, first] = parts_.at(chosen_);
  switch (key) {
    case Key::up: first -= std::min<std::size_t>(first, 1); break;
    case Key::down: ++first; break;
    case Key::page_up: first -= std::min(first, page_); break;
    case Key::page_down: first += page_; break;
    case Key::home: first = 0; break;
    case Key::end: first = pane.size(); break;
    case Key::next_pane: chosen_ = (chosen_ + 1) % parts_.size(); return;
    case Key::sort: do { order = {(order.column + 1) % pane.columns().size()};
      } while (order.column > 0 && !pane.columns()[order.column].sorts);
      break;
    case Key::reverse: order.reversed = !order.reversed; break;
    default: break;
  }
  if (key == Key::sort || key == Key::reverse) {
    pane.sort(order);
    first = 0;
  }
  first = std::min(first, pane.size() - std::min(pane.size(), page_));
}

// Each with its heading and its titles. The others give way to the chosen one, down to nothing.
std::array<std::size_t, 3> View::heights_within(std::size_t height) const {
  const auto height_of = [&](std::size_t part, std::size_t most_rows) -> std::size_t {
    const std::size_t rows = std::min(parts_.at(part).pane.size(), most_rows);
    return rows == 0 ? 1 : rows + 2;
  };
  std::array<std::size_t, 3> heights{};
  const auto share_out = [&](std::size_t part, std::size_t wanted) {
    const std::size_t more = std::min(height, wanted - std::min(wanted, heights.at(part)));
    if (part != chosen_ && heights.at(part) + more == 2) return;  // titles alone say nothing
    heights.at(part) += more;
    height -= more;
  };
  share_out(chosen_, height_of(chosen_, least_rows_of_the_chosen));
  for (std::size_t rows = 0; rows <= rows_of_the_others; ++rows) {
    for (std::size_t part = 0; part < parts_.size(); ++part) share_out(part, height_of(part, rows));
  }
  share_out(chosen_, height_of(chosen_, unlimited));
  for (std::size_t part = 0; part < parts_.size(); ++part)
    share_out(part, height_of(part, unlimited));
  return heights;
}

std::string View::heading_of(const Part& part, std::size_t rows, std::size_t width) const {
  const std::size_t size = part.pane.size();
  std::string words = size == 0 ? part.if_empty : std::to_string(size);
  if (rows > 0 && rows < size) words = text("{}-{} of {}", part.first + 1, part.first + rows, size);
  if (size > 0) {
    words += text(", by {}{}", folded(part.pane.columns()[part.order.column].title),
                  part.order.reversed ? ", reversed" : "");
  }
  const bool chosen = width != unlimited && &part == &parts_.at(chosen_);
  return Line(width, coloured_)
      .add(chosen ? text("[{}]", part.title) : part.title, chosen ? Tone::chosen : Tone::heading)
      .add(text(": {}{}", words, part.remark), Tone::faint)
      .take();
}

std::vector<std::string> View::screen(std::size_t height, std::size_t width,
                                      std::string_view trouble) {
  if (trouble.empty()) trouble = problem_;
  std::vector<std::string> lines = {Line(width, coloured_).add(summary_).take(),
                                    Line(width, coloured_).add(trouble, Tone::bad).take()};
  const auto heights = heights_within(height - std::min(height, lines.size() + 1));
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (heights.at(at) == 0) continue;
    Part& part = parts_.at(at);
    const std::size_t rows = heights.at(at) - std::min<std::size_t>(heights.at(at), 2);
    if (at == chosen_) page_ = std::max<std::size_t>(rows, 1);
    part.first = std::min(part.first, part.pane.size() - rows);
    lines.push_back(heading_of(part, rows, width));
    if (rows > 0)
      std::ranges::move(part.pane.lines(part.first, rows, width, coloured_),
                        std::back_inserter(lines));
  }
  lines.resize(height);
  if (height > 3) {
    lines.back() =
        Line(width, coloured_)
            .add("q quit   Tab next table   Up/Down/PgUp/PgDn scroll   s sort   r reverse",
                 Tone::faint)
            .take();
  }
  return lines;
}

std::string View::everything() const {
  std::string out = summary_ + "\n";
  if (!problem_.empty()) out += printable(problem_) + "\n";
  for (const Part& part : parts_) {
    out += text("\n{}\n", heading_of(part, part.pane.size(), unlimited));
    if (part.pane.size() == 0) continue;
    for (const std::string& line : part.pane.lines(0, part.pane.size(), unlimited, coloured_))
      out += line + "\n";
  }
  return out;
}

}  // namespace gpuyard::cli::top
