// The caller's own inbox and preferences.
#include <algorithm>

#include "api/reader_language.h"
#include "notify/wording.h"

namespace gpuyard::api {
namespace {

using notify::NoticeRecord;
using store::Preferences;

Answer list(Call& call) {
  const Language language = TRY(reader_language(call));
  const std::int64_t limit = TRY(call.limit());
  const std::int64_t after = TRY(call.query<std::int64_t>("after", INT64_MAX));
  std::vector<NoticeRecord> records;
  TRY(call.pool.store.read([&](store::Database& database) -> Status {
    const std::int64_t read = TRY(store::read_through(database, call.user.number));
    for (const auto& notice : TRY(store::inbox_before(database, call.user.number, after, limit)))
      records.push_back({notice, notify::summary_of(notice, language), notice.id <= read});
    return {};
  }));
  const bool more = std::ssize(records) == limit;
  return page_response(call, codec::to_json(records),
                       more ? std::optional(text("{}", records.back().notice.id)) : std::nullopt);
}

// Else a user who was deleted a moment ago would leave a row behind.
Status still_exists(const User& user, const engine::Turn& turn) {
  const auto found = turn.state.config->users.find(user.name);
  if (found != turn.state.config->users.end() && found->second.number == user.number) return {};
  return fail(Fault::unauthenticated, "user {} has been deleted", user.name);
}

// Looking at one's inbox is no matter for the audit.
Answer mark_read(Call& call) {
  const auto request = TRY(call.body<notify::ReadRequest>());
  const auto mark = [&](engine::Turn& turn) -> Result<std::int64_t> {
    TRY(still_exists(call.user, turn));
    return store::mark_read(turn.database, call.user.number, request.through);
  };
  return answer(notify::Unread{TRY(call.pool.engine.run(mark))});
}

Answer get_preferences(Call& call) {
  Preferences preferences = TRY(stored_preferences(call));
  preferences.email = call.user.email;
  return answer(preferences);
}

Answer put_preferences(Call& call) {
  auto preferences = TRY(call.body<Preferences>());
  auto& kinds = preferences.notices;
  std::ranges::sort(kinds);
  kinds.erase(std::unique(kinds.begin(), kinds.end()), kinds.end());
  preferences.email = call.user.email;
  return call.command([&](engine::Turn& turn) -> Result<engine::Done> {
    TRY(still_exists(call.user, turn));
    TRY(store::save_preferences(turn.database, call.user.number, preferences));
    return engine::Done{"User " + call.user.name, codec::to_json(preferences)};
  });
}

}  // namespace

std::vector<Route> notice_routes() {
  return {
      {.method = "GET",
       .path = "/api/v1/notices",
       .id = "listNotices",
       .summary = "The last 200 notices of the caller's own jobs, newest first.",
       .handle = list,
       .query = {language_parameter},
       .paged = true,
       .response = type_of<std::vector<NoticeRecord>>()},
      {.method = "POST",
       .path = "/api/v1/notices/read",
       .id = "markNoticesRead",
       .summary = "Mark the caller's notices as read, up to and including one.",
       .handle = mark_read,
       .request = type_of<notify::ReadRequest>(),
       .response = type_of<notify::Unread>()},
      {.method = "GET",
       .path = "/api/v1/preferences",
       .id = "getPreferences",
       .summary = "The caller's language, and which notices are sent on.",
       .handle = get_preferences,
       .response = type_of<Preferences>()},
      {.method = "PUT",
       .path = "/api/v1/preferences",
       .id = "setPreferences",
       .summary = "Replace the caller's preferences.",
       .handle = put_preferences,
       .request = type_of<Preferences>(),
       .response = type_of<Preferences>()},
  };
}

}  // namespace gpuyard::api
