#include "store/ledger.h"

namespace gpuyard::store {
namespace {

std::optional<Transfer> egress_in(const Row& row) {
  if (row.bytes(16).empty()) return std::nullopt;
  return Transfer{.dataset = row.string(16),
                  .cluster = row.string(4),
                  .node = row.string(5),
                  .bytes = {row.integer(17)},
                  .cost = {row.integer(15)},
                  .at = from_unix_seconds(row.integer(12))};
}

std::optional<TokenUse> tokens_in(const Row& row) {
  if (row.is_null(18)) return std::nullopt;
  return TokenUse{.service = row.string(18),
                  .key = row.is_null(19) ? std::nullopt : std::optional(row.string(19)),
                  .requests = row.integer(20),
                  .input = row.integer(21),
                  .output = row.integer(22),
                  .estimated = row.integer(23) != 0,
                  .prices = {{row.integer(14)}, {row.integer(24)}}};
}

// Its key's and its service's sums are kept beside it.
Status append_tokens(Database& database, const LedgerEntry& entry) {
  const TokenUse& use = *entry.tokens;
  const std::int64_t all = use.input + use.output;
  TRY(database.run("UPDATE keys SET tokens_used = tokens_used + $1 WHERE id = $2",
                   {all, or_null(use.key)}));
  TRY(database.run("UPDATE deployments SET tokens = tokens + $1 WHERE name = $2",
                   {all, use.service}));
  return database.run(
      "INSERT INTO ledger VALUES (NULL, $1, $2, $3, $4, $5, '', 0, '', 0, 0, $6, $7, $7, $8, $9, "
      "NULL, NULL, $10, $11, $12, $13, $14, $15, $16)",
      {to_text(entry.attempt), entry.user, entry.team, entry.cluster, entry.node,
       std::int64_t{entry.card.simulated}, entry.from, use.prices.input.count, entry.amount.count,
       use.service, or_null(use.key), use.requests, use.input, use.output,
       std::int64_t{use.estimated}, use.prices.output.count});
}

Database::OnRow as_entries(const OnEntry& each) {
  return [&each](const Row& row) -> Status {
    const auto attempt = parse_attempt_id(row.bytes(1));
    if (!attempt) return fail(Fault::internal, "ledger row {} is damaged", row.integer(0));
    each(row.integer(0), {.attempt = *attempt,
                          .user = row.string(2),
                          .team = row.string(3),
                          .cluster = row.string(4),
                          .node = row.string(5),
                          .card = {.uuid = row.string(6),
                                   .index = static_cast<int>(row.integer(7)),
                                   .model = row.string(8),
                                   .memory_mib = row.integer(9),
                                   .total_mib = row.integer(10),
                                   .simulated = row.integer(11) != 0,
                                   .price = {row.integer(14)}},
                          .from = row.integer(12),
                          .to = row.integer(13),
                          .amount = {row.integer(15)},
                          .egress = egress_in(row),
                          .tokens = tokens_in(row)});
    return {};
  };
}

}  // namespace

Status append_to_ledger(Database& database, const std::vector<LedgerEntry>& entries) {
  for (const LedgerEntry& entry : entries) {
    if (entry.tokens) {
      TRY(append_tokens(database, entry));
      continue;
    }
    const Holding& card = entry.card;
    TRY(database.run(
        "INSERT INTO ledger (attempt, user_name, team, cluster, node, uuid, card_index, model, "
        "memory_mib, total_mib, simulated, from_second, to_second, price, amount, dataset, bytes) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)",
        {to_text(entry.attempt), entry.user, entry.team, entry.cluster, entry.node, card.uuid,
         std::int64_t{card.index}, card.model, card.memory_mib, card.total_mib,
         std::int64_t{card.simulated}, entry.from, entry.to, card.price.count, entry.amount.count,
         entry.egress ? Parameter(entry.egress->dataset) : nullptr,
         entry.egress ? Parameter(entry.egress->bytes.count) : nullptr}));
  }
  return {};
}

Result<std::vector<control::PastUse>> past_use(Database& database) {
  constexpr std::int64_t eight_half_lives = 56 * 86'400;
  std::vector<control::PastUse> sums;
  TRY(database.query(
      "SELECT team, user_name, sum((to_second - from_second) * "
      "CASE WHEN memory_mib = total_mib THEN 1000 ELSE memory_mib * 1000 / total_mib END), "
      "sum(from_second + to_second) / count(*) / 2 FROM ledger "
      "WHERE to_second > (SELECT max(to_second) FROM ledger) - $1 AND from_second < to_second "
      "GROUP BY team, user_name, to_second / 86400",
      {eight_half_lives}, [&](const Row& row) -> Status {
        sums.push_back({row.string(0), row.string(1), static_cast<double>(row.integer(2)) / 1000,
                        from_unix_seconds(row.integer(3))});
        return {};
      }));
  return sums;
}

Result<bool> ledger_has_money(Database& database) {
  return TRY(database.integer("SELECT 1 FROM ledger WHERE amount <> 0 LIMIT 1")).has_value();
}

Result<std::int64_t> last_ledger_row(Database& database) {
  return TRY(database.integer("SELECT max(id) FROM ledger")).value_or(0);
}

Status ledger_during(Database& database, Period period, std::int64_t last_row,
                     const OnEntry& each) {
  return database.query(
      "SELECT * FROM ledger WHERE to_second >= $1 AND (to_second > $1 OR from_second = to_second) "
      "AND from_second < $2 AND id <= $3",
      {period.from, period.to, last_row}, as_entries(each));
}

Status ledger_after(Database& database, std::int64_t row, std::int64_t limit, const OnEntry& each) {
  return database.query("SELECT * FROM ledger WHERE id > $1 ORDER BY id LIMIT $2", {row, limit},
                        as_entries(each));
}

}  // namespace gpuyard::store
