#include "stock/quotas.h"

#include <algorithm>
#include <cmath>

#include "codec/document_types.h"
#include "codec/json.h"
#include "codec/yaml.h"
#include "model/quotas.h"

namespace gpuyard::stock {
namespace {

int wish_of(const Share& share) {
  return std::max(share.high, static_cast<int>(std::ceil(share.mean)));
}

// What is left of each model once the teams that get no suggestion have their present quota.
ByName<int> cards_to_give(const Tally& tally, const Config& config, const Quotas& quotas) {
  ByName<int> left;
  for (const auto& [name, model] : tally.models) left[name] = model.working();
  std::vector<std::pair<Scopes, Cards>> kept;
  for (const auto& [name, team] : config.teams) {
    if (quotas.teams.contains(name)) continue;
    for (const auto& [key, cards] : team.quota)
      kept.emplace_back(scopes_of(key, config.catalog), cards);
  }
  // A narrow key has fewer models to choose from, so it chooses first.
  std::ranges::stable_sort(kept, std::greater(), [](const auto& one) { return one.first.size(); });
  for (const auto& [scopes, cards] : kept) {
    int owed = static_cast<int>(std::ceil(in_cards(cards)));
    for (auto& [model, count] : left) {
      if (std::ranges::count(tally.models.at(model).scopes, scopes.front()) == 0) continue;
      const int taken = std::min(owed, count);
      count -= taken;
      owed -= taken;
    }
  }
  return left;
}

// In proportion to the wishes. Cards that rounding leaves go to the largest remainders.
void fit(std::vector<Share*> shares, int cards) {
  std::int64_t wished = 0;
  for (const Share* share : shares) wished += wish_of(*share);
  const std::int64_t given = std::min<std::int64_t>(cards, wished);
  std::int64_t left = given;
  for (Share* share : shares) {
    share->quota = static_cast<int>(wish_of(*share) * given / wished);
    left -= share->quota;
  }
  std::ranges::stable_sort(shares, std::greater(), [&](const Share* share) {
    return std::pair(wish_of(*share) * given % wished, share->mean);
  });
  for (std::int64_t i = 0; i < left; ++i) ++shares[i]->quota;
}

void fit_all(const Tally& tally, const Config& config, Quotas& quotas) {
  for (const auto& [model, cards] : cards_to_give(tally, config, quotas)) {
    std::vector<Share*> shares;
    for (auto& [_, models] : quotas.teams) {
      if (const auto share = models.find(model); share != models.end())
        shares.push_back(&share->second);
    }
    fit(std::move(shares), cards);
  }
}

Team team_with(const Config& config, const std::string& name, const ByName<Share>& shares) {
  Team team = config.teams.contains(name) ? config.teams.at(name) : Team{.name = name};
  team.quota.clear();
  for (const auto& [model, share] : shares) {
    if (share.quota > 0) team.quota[model] = whole_cards(share.quota);
  }
  return team;
}

// True if there were any.
bool leave_out_refused(const Config& config, Quotas& quotas, Time now) {
  return std::erase_if(quotas.teams, [&](const auto& entry) {
           if (!config.teams.contains(entry.first)) return false;
           const Status fine =
               check_amounts(config, team_with(config, entry.first, entry.second), now);
           if (!fine) quotas.left_out[entry.first] = to_text(fine.error());
           return !fine;
         }) > 0;
}

}  // namespace

Quotas suggest_quotas(const Tally& tally, const Config& config, Time now) {
  Quotas quotas;
  for (const auto& [name, model] : tally.models) {
    if (model.working() == 0) continue;
    for (const auto& [team, held] : model.teams) {
      if (held.sum() == 0) continue;
      quotas.teams[team][name] = {
          static_cast<double>(held.sum()) / static_cast<double>(model.slots),
          held.at_most(high_percentile, model.slots), held.at_most(100, model.slots)};
    }
  }
  do {
    fit_all(tally, config, quotas);
  } while (leave_out_refused(config, quotas, now));

  for (const auto& [name, shares] : quotas.teams) {
    const auto document =
        codec::parse_json(codec::to_json(Setting(team_with(config, name, shares))));
    if (!document) continue;
    quotas.yaml += (quotas.yaml.empty() ? "" : "---\n") + codec::to_yaml(*document);
  }
  if (tally.simulated && !quotas.yaml.empty()) quotas.yaml.insert(0, "# Of simulated cards.\n");
  return quotas;
}

}  // namespace gpuyard::stock
