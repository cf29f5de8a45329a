#include "stock/words.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace gpuyard::stock {

bool is_decimal(std::string_view input) {
  if (input.starts_with('-')) input.remove_prefix(1);
  const std::size_t point = input.find('.');
  return all_digits(input.substr(0, point)) &&
         (point == std::string_view::npos || all_digits(input.substr(point + 1)));
}

std::string grouped(std::string_view decimal) {
  std::string out(decimal);
  if (!is_decimal(decimal)) return out;
  const std::size_t sign = out.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(out.find('.'), out.size()); at > sign + 3;)
    out.insert(at -= 3, ",");
  return out;
}

Grid aligned(Grid table) {
  const auto decimals_of = [](const std::string& cell) {
    return cell.size() - std::min(cell.find('.'), cell.size() - 1) - 1;
  };
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    if (!table.columns[place].numeric) continue;
    std::vector<std::string*> cells;
    std::size_t most = 0;
    for (std::vector<Cell>& row : table.rows) {
      if (place >= row.size() || !row[place] || !is_decimal(*row[place])) continue;
      most = std::max(most, decimals_of(*cells.emplace_back(&*row[place])));
    }
    for (std::string* cell : cells) {
      const std::size_t has = decimals_of(*cell);
      if (has < most) cell->append(has == 0 ? "." : "").append(most - has, '0');
    }
  }
  return table;
}

std::string rough_number(double value) {
  if (value <= 0) return "0";
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 6);
  std::string digits = text("{:.{}f}", value, decimals);
  if (decimals > 0) digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return grouped(digits);
}

}  // namespace gpuyard::stock
