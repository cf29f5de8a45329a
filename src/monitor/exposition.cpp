#include "monitor/exposition.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace gpuyard::monitor {
namespace {

constexpr std::size_t piece_size = 64 << 10;
constexpr std::array<std::string_view, 4> suffixes = {"", "_bucket", "_sum", "_count"};

// One value that is not UTF-8 would have Prometheus refuse the whole scrape.
void append_escaped(std::string& out, std::string_view value) {
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') out += '\\';
    out += letter;
  }
}

void append_number(std::string& out, double value) {
  std::array<char, 32> digits{};
  const bool whole = std::abs(value) < 1e15 && value == std::floor(value);
  const auto made =
      whole ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(value))
            : std::to_chars(digits.begin(), digits.end(), value);
  out.append(digits.begin(), made.ptr);
}

}  // namespace

Exposition::Labels Exposition::labels(Pairs pairs, Labels before) {
  std::string all = labels_[static_cast<std::size_t>(before)];
  for (const auto& [name, value] : pairs) {
    all.append(all.empty() ? "" : ",").append(name).append("=\"");
    append_escaped(all, value);
    all += '"';
  }
  all.shrink_to_fit();
  labels_.push_back(std::move(all));
  return static_cast<Labels>(labels_.size() - 1);
}

void Exposition::add(const Metric& metric, Labels labels, double value, Part part) {
  if (!std::isfinite(value)) return;
  Family& family = families_[metric.name];
  family.metric = &metric;
  family.samples.push_back({value, labels, part});
}

std::string Exposition::take_text() {
  std::string out;
  while (!families_.empty() && out.size() < piece_size) {
    const auto& [metric, samples] = families_.begin()->second;
    if (taken_ == 0) {
      out += text("# HELP gpuyard_{0} {1}\n# TYPE gpuyard_{0} {2}\n", metric->name, metric->help,
                  metric->type);
    }
    const auto [value, labels, part] = samples[taken_++];
    out.append("gpuyard_").append(metric->name).append(suffixes[static_cast<std::size_t>(part)]);
    if (labels != Labels::none)
      out.append("{").append(labels_[static_cast<std::size_t>(labels)]).append("}");
    out += ' ';
    append_number(out, value);
    out += '\n';
    if (taken_ < samples.size()) continue;
    families_.erase(families_.begin());
    taken_ = 0;
  }
  return out;
}

}  // namespace gpuyard::monitor
