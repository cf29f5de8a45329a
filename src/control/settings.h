// Changing the pool's settings, and the rules that keep them consistent.
#pragma once

#include <string>
#include <vector>

#include "control/state.h"

namespace gpuyard::control {

// The setting as it would be stored: with what the pool itself decided carried over.
Setting as_stored(const Config& config, Setting setting);

// Whether all that the setting refers to exists in `next`, the settings as they would be.
Status check_references(const State& state, const Config& next, const Setting& setting);

void put_settings(State& state, const std::vector<Setting>& settings);

// Refuses what is still in use.
Status erase_setting(State& state, Kind kind, const std::string& name);

// cuda if the pool has such a card, else that of its first card.
std::optional<Runtime> natural_runtime(const State& state);

// A model, family or vendor, or the name of an uncatalogued card of the pool, properly spelled.
Result<std::string> spell_model(const State& state, const Config& config, std::string_view name);

}  // namespace gpuyard::control
