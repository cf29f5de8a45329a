#include "codec/csv.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard::codec {
namespace {

// An empty cell is one byte of input but 32 of memory.
constexpr std::size_t max_cells = 1'000'000;

class CsvReader {
 public:
  explicit CsvReader(std::string_view input) : input_(input), rest_(input) {}

  Result<std::vector<CsvRow>> rows() {
    std::vector<CsvRow> all;
    while (skip(" \t\r\n"), !rest_.empty()) {
      row_start_ = input_.size() - rest_.size();
      const CsvRow& row = all.emplace_back(TRY(next_row()));
      if (row.size() != all.front().size()) {
        return wrong(text("this row has {}, but the first has {}", counted(std::ssize(row), "cell"),
                          all.front().size()));
      }
    }
    return all;
  }

 private:
  Result<CsvRow> next_row() {
    CsvRow row;
    do {
      if (++cells_ > max_cells) return wrong(text("there are more than {} cells", max_cells));
      skip(" \t");
      row.push_back(take('"') ? TRY(quoted_cell()) : std::string(trimmed(take_until(",\n"))));
    } while (take(','));
    return row;
  }

  Result<std::string> quoted_cell() {
    std::string cell;
    while (true) {
      cell += take_until("\"");
      if (!take('"')) return wrong("a quote is never closed");
      if (!take('"')) break;
      cell += '"';
    }
    if (!trimmed(take_until(",\n")).empty()) return wrong("text follows a closing quote");
    return cell;
  }

  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip(std::string_view blanks) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
  }

  Failure wrong(std::string message) const {
    const auto line = 1 + std::ranges::count(input_.substr(0, row_start_), '\n');
    return Failure(Error{
        .fault = Fault::invalid, .message = std::move(message), .line = static_cast<int>(line)});
  }

  std::string_view input_;
  std::string_view rest_;
  std::size_t row_start_ = 0;
  std::size_t cells_ = 0;
};

}  // namespace

Result<std::vector<CsvRow>> parse_csv(std::string_view input) {
  return CsvReader(input).rows();
}

}  // namespace gpuyard::codec
