// All of a pool's knowledge bases, and the work that they need in the background: reading what was
// uploaded, embedding it, and erasing what was deleted. A pool that has none gets no thread for it.
#pragma once

#include <array>
#include <condition_variable>
#include <future>
#include <list>
#include <thread>

#include "engine/engine.h"
#include "knowledge/embedding.h"

namespace gpuyard::knowledge {

// Those bases of these teams that `name` can mean, in the teams' order: "papers", or
// "vision/papers". Fault::not_found, and the same words, whether or not another team has one.
Result<std::vector<KnowledgeSpec>> bases_named(const Config& config,
                                               const std::vector<std::string>& teams,
                                               const std::string& name);

// Safe to use from any thread. It leaves to its callers who may reach a base.
class Library final : public engine::Observer {
 public:
  Library(engine::Engine& engine, store::Store& store, blobs::BlobStore& blobs, std::string folder,
          PostEmbeddings post);
  ~Library() override { stop(); }

  // Takes up what the last server left. Call it once embeddings can be asked for.
  void start();
  // Waits for what is under way, so make `post` return first.
  void stop();

  Result<std::shared_ptr<Base>> base(const KnowledgeSpec& spec);
  // Call it after changing a base, or the work begins up to a second later.
  void wake();

  Result<BaseRecord> record(const KnowledgeSpec& spec);
  // While the embedding service does not answer, by keywords alone and with a warning.
  Result<Found> search(const KnowledgeSpec& spec, Payer payer, std::string_view query, int limit);

  void committed(const control::Changes& changes) override;

 private:
  enum class Task : std::uint8_t { read, embed, tidy };
  static constexpr std::array tasks = {Task::read, Task::embed, Task::tidy};

  // When to do it again, if the base does not change before; nothing for never.
  using Next = Result<std::optional<Duration>>;

  struct Chore {
    std::future<void> thread;
    bool running = false;
    std::string lane;           // few chores of one lane run at once
    std::int64_t changes = -1;  // the base's, when it last began
    Duration began{};           // this and the next two are of os::uptime
    Duration not_before{};
    std::optional<Duration> due;
    Duration pause{};  // after its last failure
    std::optional<std::string> trouble;
  };

  struct Kept {
    std::string key;
    std::shared_ptr<Base> base;
    std::array<Chore, tasks.size()> chores;
  };

  struct LateQuery {
    std::string service;
    std::future<Result<Embedded>> answer;
  };

  // These four are called with `mutex_`.
  Result<Kept*> kept(const KnowledgeSpec& spec);
  Kept& keep(const std::string& id, const std::string& key);
  void start_keeper();
  void begin_chores();

  void run_keeper();
  Status erase_the_deleted();
  void run_chore(Task task, Base& base, const KnowledgeSpec& spec, Chore& chore);
  Next perform(Task task, Base& base, const KnowledgeSpec& spec);
  Result<Embedded> embed_query(const Payer& payer, const std::string& service, std::string query);

  engine::Engine& engine_;
  store::Store& store_;
  blobs::BlobStore& blobs_;
  const std::string folder_;
  const PostEmbeddings post_;

  std::mutex mutex_;
  std::map<std::string, Kept> kept_;  // by id
  std::list<LateQuery> late_;
  std::thread keeper_;

  std::mutex wake_mutex_;  // apart, since the engine's thread must not wait for the other
  std::condition_variable wake_;
  bool woken_ = false;
  std::atomic<bool> settings_changed_ = true;
  std::atomic<bool> stopping_ = false;
};

}  // namespace gpuyard::knowledge
