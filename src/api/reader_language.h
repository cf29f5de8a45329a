// The language of the summaries in a reply.
#pragma once

#include "api/route.h"
#include "store/notices.h"

namespace gpuyard::api {

inline constexpr QueryParameter language_parameter = {
    "language", "string", "en or zh; left out: the caller's preference, or else en"};

inline Result<store::Preferences> stored_preferences(const Call& call) {
  return call.pool.store.read(
      [&](store::Database& database) { return store::preferences_of(database, call.user.number); });
}

inline Result<Language> reader_language(const Call& call) {
  return call.query("language", TRY(stored_preferences(call)).language.value_or(Language::en));
}

}  // namespace gpuyard::api
