#include <fcntl.h>
#include <sqlite3.h>

#include <cstdlib>
#include <map>

#include "os/file.h"
#include "store/database.h"
#include "store/expendable.h"

namespace gpuyard::store {
namespace {

constexpr int busy_timeout_ms = 5000;

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool is_null(int column) const override {
    return sqlite3_column_type(statement_, column) == SQLITE_NULL;
  }
  std::int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }
  std::string_view bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

void bind_all(sqlite3_stmt* statement, Parameters parameters) {
  // SQLite numbers $N by where it first appears, not by N.
  for (int slot = 1; slot <= sqlite3_bind_parameter_count(statement); ++slot) {
    const std::size_t number = std::atoi(sqlite3_bind_parameter_name(statement, slot) + 1);
    INVARIANT(number >= 1 && number <= parameters.size());
    const Parameter& parameter = std::data(parameters)[number - 1];
    if (const auto* integer = std::get_if<std::int64_t>(&parameter)) {
      sqlite3_bind_int64(statement, slot, *integer);
    } else if (const auto* bytes = std::get_if<std::string_view>(&parameter)) {
      sqlite3_bind_text64(statement, slot, bytes->empty() ? "" : bytes->data(), bytes->size(),
                          SQLITE_STATIC, SQLITE_UTF8);
    } else {
      sqlite3_bind_null(statement, slot);
    }
  }
}

class Sqlite final : public Database {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)) {}
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;
  ~Sqlite() override {
    for (const auto& [_, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
  }

  Status open(Access access) {
    const int mode = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    TRY(checked(sqlite3_open_v2(path_.c_str(), &connection_, mode | SQLITE_OPEN_NOMUTEX, nullptr)));
    sqlite3_busy_timeout(connection_, busy_timeout_ms);
    if (access == Access::read) return run_script("PRAGMA cache_size = -256");
    return run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  }

  Status open_expendable() {
    expendable_ = true;
    TRY(checked(sqlite3_open_v2(path_.c_str(), &connection_,
                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr)));
    return run_script("PRAGMA synchronous = OFF; PRAGMA cache_size = -256");
  }

  Status query(const char* sql, Parameters parameters, const OnRow& on_row) override {
    // SQLite may have rolled back by itself, and would now commit each statement alone.
    if (spoiled_) return Failure(*spoiled_);
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr) {
      TRY(checked(sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                                     nullptr)));
    }
    bind_all(statement, parameters);
    Status status;
    int code = SQLITE_ROW;
    while (status && (code = sqlite3_step(statement)) == SQLITE_ROW) {
      if (on_row) status = on_row(SqliteRow(statement));
    }
    if (status) status = checked(code);
    sqlite3_reset(statement);
    return status;
  }

  Status run_script(const char* sql) override {
    return checked(sqlite3_exec(connection_, sql, nullptr, nullptr, nullptr));
  }

  Status begin() override {
    TRY(run("BEGIN IMMEDIATE"));
    in_transaction_ = true;
    return {};
  }

  Status commit() override {
    Status status = run("COMMIT");
    if (!status) roll_back();
    in_transaction_ = false;
    return status;
  }

  void roll_back() override {
    sqlite3_exec(connection_, "ROLLBACK", nullptr, nullptr, nullptr);
    in_transaction_ = false;
    spoiled_.reset();
  }

 private:
  Status checked(int code) {
    if (code == SQLITE_OK || code == SQLITE_DONE) return {};
    const bool full = code == SQLITE_FULL || (code == SQLITE_IOERR && os::nearly_full(path_));
    const bool damaged = expendable_ && (code == SQLITE_CORRUPT || code == SQLITE_NOTADB);
    Failure failure = full ? fail(Fault::no_space, "the server's disk is full")
                           : fail(damaged ? Fault::invalid : Fault::internal, "{}: {}", path_,
                                  sqlite3_errmsg(connection_));
    if (in_transaction_) spoiled_ = failure.value();
    return failure;
  }

  std::string path_;
  sqlite3* connection_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
  bool expendable_ = false;
  bool in_transaction_ = false;
  std::optional<Error> spoiled_;
};

}  // namespace

Result<std::optional<std::int64_t>> Database::integer(const char* sql, Parameters parameters) {
  std::optional<std::int64_t> value;
  TRY(query(sql, parameters, [&](const Row& row) -> Status {
    if (!value && !row.is_null(0)) value = row.integer(0);
    return {};
  }));
  return value;
}

Result<std::unique_ptr<Database>> open_sqlite(const std::string& path, Access access) {
  // Made here, so that only its owner can read it; SQLite gives its other files the same mode.
  if (access == Access::write && !os::exists(path)) TRY(os::open_file(path, O_RDWR | O_CREAT));
  auto database = std::make_unique<Sqlite>(path);
  TRY(database->open(access));
  return database;
}

Result<std::unique_ptr<Database>> open_expendable(const std::string& path) {
  if (!os::exists(path)) TRY(os::open_file(path, O_RDWR | O_CREAT));
  auto database = std::make_unique<Sqlite>(path);
  TRY(database->open_expendable());
  return database;
}

}  // namespace gpuyard::store
