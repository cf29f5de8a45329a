// The library's work in the background. One thread hands out chores, each to a thread of its own.
// What there is to do is always read from the bases, so a restart loses none of it.
#include <algorithm>

#include "knowledge/library.h"
#include "knowledge/reading.h"
#include "os/file.h"
#include "os/system.h"
#include "store/knowledge.h"

namespace gpuyard::knowledge {
namespace {

constexpr int chores_in_a_lane = 2;
constexpr int max_chores = 16;
constexpr Duration first_pause = 1s;
constexpr Duration longest_pause = 1min;
constexpr Duration rest_after = 30min;
constexpr Duration look_at_uploads = 10min;
constexpr Duration at_once{};

}  // namespace

void Library::start() {
  const std::scoped_lock lock(mutex_);
  if (os::exists(folder_)) start_keeper();
}

void Library::start_keeper() {
  if (!keeper_.joinable() && !stopping_) keeper_ = std::thread([this] { run_keeper(); });
}

void Library::stop() {
  std::list<LateQuery> late;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    late.swap(late_);
  }
  wake();
  if (keeper_.joinable()) keeper_.join();
  // With the keeper gone, no base is added or taken away.
  for (auto& [_, entry] : kept_) {
    for (Chore& chore : entry.chores) chore.thread = {};
  }
}

void Library::wake() {
  const std::scoped_lock lock(wake_mutex_);
  woken_ = true;
  wake_.notify_one();
}

void Library::committed(const control::Changes& changes) {
  for (const control::SettingChange& change : changes.settings) {
    if (kind_of(change.setting) != Kind::knowledge) continue;
    settings_changed_ = true;
    wake();
  }
}

void Library::run_keeper() {
  for (bool complained = false; !stopping_;) {
    if (settings_changed_.exchange(false)) {
      const Status erased = erase_the_deleted();
      if (!erased) settings_changed_ = true;
      if (!erased && !complained) os::log("cannot erase a knowledge base: {}", erased.error());
      complained = !erased;
    }
    {
      const std::scoped_lock lock(mutex_);
      begin_chores();
    }
    std::unique_lock lock(wake_mutex_);
    wake_.wait_for(lock, 1s, [&] { return woken_; });
    woken_ = false;
  }
}

// A base's id is committed with its setting, before anything is stored under it, and goes with
// that. So whatever is stored under another id belongs to nobody, whenever a server crashed.
Status Library::erase_the_deleted() {
  const auto stored =
      os::exists(folder_) ? TRY(os::list_folder(folder_)) : std::vector<std::string>();
  std::map<std::string, std::shared_ptr<Base>> deleted;
  {
    const std::scoped_lock lock(mutex_);
    const auto keys = TRY(store_.read(store::knowledge_keys));
    for (const std::string& id : stored) {
      // Such as lost+found, where the folder is a disk of its own.
      if (id.find_first_not_of("0123456789abcdef") != std::string::npos) continue;
      const auto key = keys.find(id);
      keep(id, key == keys.end() ? "" : key->second);
    }
    for (auto& [id, entry] : kept_) {
      if (keys.contains(id)) continue;
      entry.key.clear();
      deleted[id] = entry.base;
    }
  }
  for (const auto& [_, base] : deleted) TRY(base->destroy());
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, _] : deleted) {
    if (std::ranges::none_of(kept_.at(id).chores, &Chore::running)) kept_.erase(id);
  }
  return {};
}

void Library::begin_chores() {
  struct Waiting {
    Task task;
    Kept* entry;
    Chore* chore;
    const KnowledgeSpec* spec;
    std::string lane;
  };
  const auto config = engine_.config();
  const Duration now = os::uptime();
  std::vector<Waiting> waiting;
  std::map<std::string, int> in_lane;
  int running = 0;
  for (auto& [_, entry] : kept_) {
    entry.base->rest_after(rest_after);
    const auto spec = config->knowledge.find(entry.key);
    for (const Task task : tasks) {
      Chore& chore = entry.chores.at(static_cast<int>(task));
      if (chore.running) ++in_lane[chore.lane], ++running;
      if (chore.running || spec == config->knowledge.end()) continue;
      // A service that does not answer holds up only its own lane.
      std::string lane = text("{} {}", static_cast<int>(task),
                              task == Task::embed ? spec->second.embedding.value_or("") : "");
      const bool wanted =
          chore.changes != entry.base->changes() || (chore.due && *chore.due <= now);
      if (lane != chore.lane || (wanted && chore.not_before <= now))
        waiting.push_back({task, &entry, &chore, &spec->second, std::move(lane)});
    }
  }
  std::ranges::stable_sort(waiting, {}, [](const Waiting& one) { return one.chore->began; });
  for (const Waiting& next : waiting) {
    if (running >= max_chores || in_lane[next.lane] >= chores_in_a_lane) continue;
    ++in_lane[next.lane], ++running;
    Chore& chore = *next.chore;
    chore.running = true;
    chore.lane = next.lane;
    chore.changes = next.entry->base->changes();
    chore.began = now;
    chore.thread = std::async(std::launch::async,
                              [this, &chore, task = next.task, base = next.entry->base,
                               spec = *next.spec] { run_chore(task, *base, spec, chore); });
  }
}

void Library::run_chore(Task task, Base& base, const KnowledgeSpec& spec, Chore& chore) {
  const Next next = perform(task, base, spec);
  const Duration now = os::uptime();
  const std::scoped_lock lock(mutex_);
  if (next) {
    chore.due = *next ? std::optional(now + **next) : std::nullopt;
    // Writing a large index anew must leave most of the time to other changes.
    chore.not_before = task == Task::tidy ? now + 4 * (now - chore.began) : now;
    chore.pause = {};
    chore.trouble.reset();
  } else {
    if (!chore.trouble && !stopping_ && next.error().fault != Fault::not_found)
      os::log("knowledge base {}/{} is held up: {}", *spec.team, spec.name, next.error());
    chore.pause = std::clamp(2 * chore.pause, first_pause, longest_pause);
    chore.due = chore.not_before = now + chore.pause;
    chore.trouble = next.error().message;
  }
  chore.running = false;
  wake();
}

Library::Next Library::perform(Task task, Base& base, const KnowledgeSpec& spec) {
  if (task == Task::tidy) return TRY(base.tidy()) ? std::optional(look_at_uploads) : std::nullopt;
  if (task == Task::read) {
    const std::optional<Unread> document = TRY(base.next_unread());
    if (!document) return std::nullopt;
    TRY(base.finish_reading(*document, TRY(extract_from(blobs_, *document, stopping_))));
    return at_once;
  }
  TRY(base.expect_vectors_of(spec.embedding));
  if (spec.embedding && TRY(embed_next(base, post_, *spec.team, *spec.embedding))) return at_once;
  return std::nullopt;
}

}  // namespace gpuyard::knowledge
