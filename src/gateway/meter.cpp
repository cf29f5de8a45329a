#include "gateway/meter.h"

#include "os/system.h"

namespace gpuyard::gateway {
namespace {

constexpr std::size_t most_prompt_bytes = 256 << 20;  // that wait for a commit
constexpr std::int64_t million = 1'000'000;

void add(TokenUse& sum, const TokenUse& more) {
  sum.requests += more.requests;
  sum.input += more.input;
  sum.output += more.output;
}

// However a team's tokens are cut into entries, these add up to their price.
Money price_of(const TokenUse& use, std::int64_t& remainder) {
  const __int128 owed = __int128{use.input} * use.prices.input.count +
                        __int128{use.output} * use.prices.output.count + remainder;
  remainder = static_cast<std::int64_t>(owed % million);
  return {static_cast<std::int64_t>(owed / million)};
}

}  // namespace

void Meter::record(const Client& client, const ServiceSpec& service, const Backend& by,
                   Tokens tokens) {
  const auto heading = std::tie(client.team, client.user, client.key, service.name,
                                *by.replica.attempt, service.token_prices, tokens.estimated);
  const std::lock_guard lock(mutex_);
  auto tally = tallies_.find(heading);
  if (tally == tallies_.end()) {
    const TokenUse use{.service = service.name,
                       .key = client.key,
                       .estimated = tokens.estimated,
                       .prices = service.token_prices};
    tally = tallies_
                .emplace(heading, LedgerEntry{.attempt = *by.replica.attempt,
                                              .user = client.user,
                                              .team = client.team,
                                              .cluster = by.replica.cluster,
                                              .node = by.node_name,
                                              .tokens = use})
                .first;
  }
  add(*tally->second.tokens, {.requests = 1, .input = tokens.input, .output = tokens.output});
}

void Meter::log(store::Prompt prompt) {
  const std::lock_guard lock(mutex_);
  if (prompt_bytes_ > most_prompt_bytes)
    return os::log("a prompt of team {} could not be logged", prompt.team);
  prompt_bytes_ += prompt.request.size() + prompt.answer.size();
  prompts_.push_back(std::move(prompt));
}

bool Meter::has_anything() const {
  const std::lock_guard lock(mutex_);
  return !tallies_.empty() || !prompts_.empty();
}

void Meter::settle() {
  const std::lock_guard one_at_a_time(settling_);
  std::unique_lock lock(mutex_);
  Tallies tallies = std::exchange(tallies_, {});
  const std::vector<store::Prompt> prompts = std::exchange(prompts_, {});
  prompt_bytes_ = 0;
  lock.unlock();
  if (tallies.empty() && prompts.empty()) return;

  Remainders remainders = remainders_;
  const Status committed = engine_.run([&](engine::Turn& turn) -> Status {
    for (auto [_, entry] : tallies) {
      entry.from = entry.to = unix_seconds(turn.now);
      entry.amount = price_of(*entry.tokens, remainders[{entry.team, entry.tokens->service}]);
      turn.state.changes.ledger.push_back(std::move(entry));
    }
    for (const store::Prompt& prompt : prompts) TRY(store::insert_prompt(turn.database, prompt));
    return {};
  });
  if (committed) {
    remainders_ = std::move(remainders);
    return;
  }
  for (const store::Prompt& prompt : prompts) log(prompt);
  lock.lock();
  tallies_.merge(tallies);
  for (const auto& [heading, entry] : tallies) add(*tallies_.at(heading).tokens, *entry.tokens);
}

}  // namespace gpuyard::gateway
