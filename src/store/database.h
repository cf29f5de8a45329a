// One SQL connection, for one thread at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"

namespace gpuyard::store {

using Parameter = std::variant<std::nullptr_t, std::int64_t, std::string_view>;
using Parameters = std::initializer_list<Parameter>;

template <class T>
Parameter or_null(const std::optional<T>& value) {
  return value ? Parameter(*value) : Parameter(nullptr);
}

// Valid during the call that it is handed to.
class Row {
 public:
  virtual ~Row() = default;
  virtual bool is_null(int column) const = 0;
  virtual std::int64_t integer(int column) const = 0;
  virtual std::string_view bytes(int column) const = 0;
  std::string string(int column) const { return std::string(bytes(column)); }
};

class Database {
 public:
  using OnRow = std::function<Status(const Row&)>;

  virtual ~Database() = default;

  // `sql` is a literal, which is prepared once; its parameters are $1, $2...
  virtual Status query(const char* sql, Parameters parameters, const OnRow& on_row) = 0;
  virtual Status run_script(const char* sql) = 0;

  virtual Status begin() = 0;
  // Durable on return. Fails, and rolls back, if any statement since `begin` failed.
  virtual Status commit() = 0;
  virtual void roll_back() = 0;

  Status run(const char* sql, Parameters parameters = {}) { return query(sql, parameters, {}); }
  // The first column of the first row; nothing if there is none, or it is null.
  Result<std::optional<std::int64_t>> integer(const char* sql, Parameters parameters = {});
};

enum class Access : std::uint8_t { read, write };

Result<std::unique_ptr<Database>> open_sqlite(const std::string& path, Access access);

}  // namespace gpuyard::store
