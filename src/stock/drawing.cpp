#include "stock/drawing.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "stock/words.h"

namespace gpuyard::stock {
namespace {

constexpr double width = 1000;
constexpr double letter_width = 7.5;  // of most, at the page's 12 pixels
constexpr std::size_t longest_label = 28;
constexpr std::size_t hours_a_week = 168;

std::string label_at(double x, double y, std::string_view anchor, const std::string& words) {
  return text(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
              escaped(words));
}

std::string box(const std::string& style, double x, double y, double across, double down) {
  return text(R"(<rect class="{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"/>)", style,
              x, y, across, down);
}

std::string shortened(std::string label) {
  label = printable(label);
  if (display_width(label) <= longest_label) return label;
  while (!is_utf8(label) || display_width(label) >= longest_label) label.pop_back();
  return label + "…";
}

// One label's stack, which tells its values to a pointer. `draw` is given each part's ends.
template <class Draw>
std::string stack(const Chart& chart, std::size_t place, Draw draw) {
  std::string told = escaped(chart.labels[place]);
  std::string boxes;
  double below = 0;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const double value = chart.series[i].values[place].value_or(0);
    if (value <= 0) continue;
    told +=
        "\n" + escaped(text("{}: {} {}", chart.series[i].name, rough_number(value), chart.unit));
    boxes += draw(text("s{}", i), below, below + value);
    below += value;
  }
  return boxes.empty() ? "" : text("<g><title>{}</title>{}</g>\n", told, boxes);
}

// 1, 2 or 5 times a power of ten, of which at most five reach `highest`.
double round_step(double highest) {
  const double power = std::pow(10, std::floor(std::log10(highest / 5)));
  for (const int factor : {1, 2, 5}) {
    if (factor * power * 5 >= highest) return factor * power;
  }
  return 10 * power;
}

std::pair<std::string, double> bars(const Chart& chart) {
  constexpr double row = 26;
  std::size_t widest = 0;
  for (const std::string& label : chart.labels)
    widest = std::max(widest, display_width(shortened(label)));
  const double left = static_cast<double>(widest) * letter_width + 20;
  const double scale = (width - left - 70) / std::max(chart.highest_total(), 1e-9);
  std::string out;
  double y = 0;
  for (std::size_t place = 0; place < chart.labels.size(); ++place, y += row) {
    const double total = chart.total_at(place).value_or(0);
    out += label_at(left - 10, y + 17, "end", shortened(chart.labels[place]));
    out += stack(chart, place, [&](const std::string& style, double from, double to) {
      return box(style, left + from * scale, y + 4, (to - from) * scale, row - 8);
    });
    out += label_at(left + total * scale + 8, y + 17, "start", rough_number(total));
  }
  return {out, y};
}

std::pair<std::string, double> columns(const Chart& chart) {
  constexpr double top = 10;
  constexpr double base = 230;
  constexpr double widest_column = 56;
  constexpr std::size_t most_labels = 10;
  const double highest = chart.highest_total() > 0 ? chart.highest_total() : 1;
  const double step = round_step(highest);
  const int steps = static_cast<int>(std::ceil(highest / step - 1e-9));
  const double scale = (base - top) / (steps * step);
  std::size_t widest = 0;
  for (int i = 0; i <= steps; ++i) widest = std::max(widest, rough_number(i * step).size());
  const double left = static_cast<double>(widest) * letter_width + 12;

  std::string out;
  for (int i = 0; i <= steps; ++i) {
    out += box("rule", left, base - i * step * scale, width - left, 1);
    out += label_at(left - 8, base - i * step * scale + 4, "end", rough_number(i * step));
  }
  const std::size_t count = chart.labels.size();
  const bool is_week = count == hours_a_week;
  const std::size_t every = is_week ? 24 : (count + most_labels - 1) / most_labels;
  const double pitch = (width - left) / static_cast<double>(std::max<std::size_t>(count, 1));
  const double across = std::min(pitch * 0.78, widest_column);
  for (std::size_t place = 0; place < count; ++place) {
    const double x = left + static_cast<double>(place) * pitch;
    if (!chart.total_at(place)) out += box("unseen", x, top, pitch, base - top);
    out += stack(chart, place, [&](const std::string& style, double from, double to) {
      return box(style, x + (pitch - across) / 2, base - to * scale, across, (to - from) * scale);
    });
    if (place % every != 0) continue;
    const std::string& label = chart.labels[place];
    if (every == 1) {
      out += label_at(x + pitch / 2, base + 20, "middle", label);
    } else if (x + static_cast<double>(display_width(label)) * letter_width < width) {
      const double tick = is_week ? x : x + pitch / 2;
      out += box("tick", tick, base, 1, 6) + label_at(tick, base + 20, "start", label);
    }
  }
  return {out, base + 28};
}

}  // namespace

std::string escaped(std::string_view words) {
  std::string out;
  for (const char c : printable(words)) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    out += is_markup ? text("&#{};", int{c}) : std::string(1, c);
  }
  return out;
}

std::string as_svg(const Chart& chart, const std::string& title) {
  const auto [drawn, height] = chart.kind == ChartKind::bars ? bars(chart) : columns(chart);
  return text(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width, height,
              escaped(title), drawn);
}

}  // namespace gpuyard::stock
