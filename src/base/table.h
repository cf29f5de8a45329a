// Rows of text in aligned columns. Every cell is made printable on its way in.
#pragma once

#include <string>
#include <vector>

namespace gpuyard {

class Table {
 public:
  Table() = default;
  explicit Table(std::vector<std::string> header) { add(std::move(header)); }

  void add(std::vector<std::string> row);
  std::string render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace gpuyard
