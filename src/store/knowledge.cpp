#include "store/knowledge.h"

#include "crypto/secrets.h"

namespace gpuyard::store {

Status save_knowledge_id(Database& database, const std::string& key, bool erased) {
  if (erased) return database.run("DELETE FROM knowledge WHERE key = $1", {key});
  return database.run("INSERT INTO knowledge VALUES ($1, $2) ON CONFLICT (key) DO NOTHING",
                      {key, crypto::random_hex(16)});
}

Result<std::optional<std::string>> knowledge_id(Database& database, const std::string& key) {
  std::optional<std::string> id;
  TRY(database.query("SELECT id FROM knowledge WHERE key = $1", {key},
                     [&](const Row& row) -> Status {
                       id = row.string(0);
                       return {};
                     }));
  return id;
}

Result<std::map<std::string, std::string>> knowledge_keys(Database& database) {
  std::map<std::string, std::string> keys;
  TRY(database.query("SELECT id, key FROM knowledge", {}, [&](const Row& row) -> Status {
    keys[row.string(0)] = row.string(1);
    return {};
  }));
  return keys;
}

}  // namespace gpuyard::store
