// Sums over the ledger.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codec/type.h"
#include "model/ledger.h"

namespace gpuyard::reports {

enum class UsageKey : std::uint8_t { team, user, model, cluster };
constexpr auto names_of(UsageKey /*unused*/) {
  return names("team", "user", "model", "cluster");
}

struct UsageRow {
  std::optional<std::string> team;  // each is there if the sums are by it
  std::optional<std::string> user;
  std::optional<std::string> model;
  std::optional<std::string> cluster;
  bool simulated = false;   // simulated cards are never added to real ones
  double card_seconds = 0;  // a slice counts as its share of a card
  Money cost;
  std::string currency;
  std::optional<Money> egress;  // the part of the cost that is for fetching data
  std::optional<std::int64_t> egress_bytes;
  std::optional<Money> token_cost;  // the part that is for tokens; with it come the other four
  std::optional<std::int64_t> requests;
  std::optional<std::int64_t> input_tokens;
  std::optional<std::int64_t> output_tokens;
  std::optional<std::int64_t> estimated_tokens;
};

class Usage {
 public:
  // Counts the seconds from `from` up to `to`. Periods that adjoin add up to exactly their whole.
  Usage(std::vector<UsageKey> by, std::int64_t from, std::int64_t to)
      : by_(std::move(by)), from_(from), to_(to) {}

  void add(const LedgerEntry& entry);
  // Of sums over the same period, which are by every key.
  void add(const Usage& finer, const std::function<bool(const UsageRow&)>& wanted);
  std::vector<UsageRow> rows(const std::string& currency) const;

 private:
  UsageRow& row_for(const std::array<const std::string*, 4>& values, bool simulated);

  std::vector<UsageKey> by_;
  std::int64_t from_;
  std::int64_t to_;
  std::map<std::pair<std::vector<std::string>, bool>, UsageRow> sums_;
};

}  // namespace gpuyard::reports

namespace gpuyard::codec {

const Type& describe(Tag<reports::UsageRow>);
const Type& describe(Tag<LedgerEntry>);

}  // namespace gpuyard::codec
