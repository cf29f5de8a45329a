#include "gateway/gateway.h"

#include <future>
#include <thread>

#include "gateway/reception.h"
#include "os/system.h"

namespace gpuyard::gateway {
namespace {

constexpr std::uint64_t mailbox_tag = 0;  // no node has this number
constexpr Duration beat = 50ms;

// For a request of the server's own, which is never streamed.
class Collected final : public net::Reply {
 public:
  std::future<net::Response> outcome() { return promise_.get_future(); }

  void send(net::Response response) override { promise_.set_value(std::move(response)); }
  void watch(std::function<void()> /*on_gone*/) override {}
  void begin(net::Response head, std::function<void()> /*on_gone*/) override {
    response_ = std::move(head);
  }
  void write(std::string chunk, std::function<void()> on_sent) override {
    response_.body += chunk;
    if (on_sent) on_sent();
  }
  void finish() override { send(std::move(response_)); }
  std::shared_ptr<net::Channel> upgrade(net::ChannelEvents /*events*/) override { return nullptr; }

 private:
  std::promise<net::Response> promise_;
  net::Response response_;
};

// The promise is broken if its task is dropped.
template <class T>
T awaited(std::future<T> outcome, T otherwise) {
  try {
    return outcome.get();
  } catch (const std::future_error&) {
    return otherwise;
  }
}

const Complaint& stopping() {
  static const Complaint complaint{503, "service_unavailable", "the server is stopping", "", 5s};
  return complaint;
}

class OwnThread final : public Gateway {
 public:
  OwnThread(engine::Engine& engine, store::Store& store, Hooks hooks, Means means)
      : engine_(engine),
        hooks_(std::move(hooks)),
        poller_(std::move(means.poller)),
        meter_(engine),
        desk_{std::make_shared<Mailbox>(std::move(means.doorbell)), Lines(poller_), meter_},
        reception_(desk_, store, hooks_),
        thread_([this] { run(); }) {}
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;
  ~OwnThread() override { stop(); }

  void serve(net::Request request, std::shared_ptr<net::Reply> reply) override {
    if (auto visit = prepare_visit(desk_.mailbox, std::move(request), std::move(reply)))
      post([this, visit = std::move(visit)] {
        reception_.config ? reception_.receive(visit)
                          : visit->reply->send(response_to(overloaded("the server is starting")));
      });
  }

  void attach(NodeId node, std::unique_ptr<net::Duplex> tunnel) override {
    post([this, node, held = std::make_shared<std::unique_ptr<net::Duplex>>(std::move(tunnel))] {
      desk_.lines.attach(node, std::move(*held));
    });
  }

  void forget_credentials() override {
    post([this] { reception_.access.forget(); });
  }

  void stop() override {
    if (!thread_.joinable()) return;
    post([this] { stopping_ = true; });
    thread_.join();
    meter_.settle();
  }

  net::Response call(const Client& client, net::Request request) override {
    auto visit = std::make_shared<Visit>(desk_.mailbox);
    auto reply = std::make_shared<Collected>();
    auto outcome = reply->outcome();
    visit->reply = std::move(reply);
    visit->query = Query::read(task_at(request.path).value(), std::move(request.body));
    post([this, client, visit = std::move(visit)] { reception_.receive_own(visit, client); });
    return awaited(std::move(outcome), response_to(stopping()));
  }

  void settle() override { meter_.settle(); }

  ByName<Figures> figures() override {
    return of_each_station<Figures>(
        [](const Station& station) { return station.figures(Instant::clock::now()); });
  }

  template <class T>
  ByName<T> of_each_station(T (*take)(const Station&)) {
    auto promise = std::make_shared<std::promise<ByName<T>>>();
    auto outcome = promise->get_future();
    post([this, take, promise = std::move(promise)] {
      ByName<T> all;
      for (const auto& [name, station] : reception_.stations) all[name] = take(*station);
      promise->set_value(std::move(all));
    });
    return awaited(std::move(outcome), {});
  }

  // A state that has just been loaded tells of every deployment with its first commit.
  void committed(const control::Changes& changes) override {
    const bool first = !std::exchange(has_settings_, true);
    if (!first && changes.settings.empty() && changes.deployments.empty() &&
        changes.removed_nodes.empty())
      return;
    std::vector<NodeId> removed;
    removed.reserve(changes.removed_nodes.size());
    for (const Node& node : changes.removed_nodes) removed.push_back(node.id);
    post([this, config = engine_.config(), deployments = changes.deployments, removed] {
      update(config, deployments);
      for (const NodeId node : removed) desk_.lines.detach(node);
    });
  }

 private:
  void post(Mailbox::Task task) const { desk_.mailbox->post(std::move(task)); }

  void update(const std::shared_ptr<const Config>& config,
              const ByName<std::shared_ptr<const Deployment>>& deployments) {
    const bool new_settings = std::exchange(reception_.config, config) != config;
    if (new_settings) reception_.access.forget();  // deleting a user or a team revokes
    for (const auto& [name, deployment] : deployments) {
      std::shared_ptr<Station>& station = reception_.stations[name];
      if (!station) station = std::make_shared<Station>(desk_.lines, engine_);
      station->update(deployment, Instant::clock::now());
      station->configure(*config);
    }
    for (const auto& [_, station] : reception_.stations) {
      if (new_settings) station->configure(*config);
    }
    // What waits for a service that is deleted must not be given to a namesake.
    for (const auto& [_, station] : reception_.stations) {
      while (station->deleted && !station->waiting.empty())
        station->waiting.front()->look_at_the_time(Instant::clock::now());
    }
  }

  void run() {
    os::block_signals();
    poller_.add(desk_.mailbox->fd(), mailbox_tag, {.read = true});
    Instant beat_at;
    Instant second_at;
    while (!stopping_) {
      const Instant wake_at = reception_.stations.empty() ? second_at : beat_at;
      for (const os::Poller::Event& event :
           poller_.wait(std::chrono::ceil<Duration>(wake_at - Instant::clock::now()))) {
        if (event.tag == mailbox_tag) {
          for (const Mailbox::Task& task : desk_.mailbox->take()) task();
        } else {
          desk_.lines.serve(event);
        }
      }
      const Instant now = Instant::clock::now();
      if (now >= beat_at || now >= second_at) {
        const bool whole_second = now >= second_at;
        beat_at = now + beat;
        if (whole_second) second_at = now + 1s;
        if (whole_second) each_second(now);
        each_beat(now, whole_second);
      }
      for (const auto& station : std::exchange(desk_.stirred, {}))
        Errand::serve_waiting(*station, now);
      desk_.finished.clear();
      desk_.lines.flush();
    }
    for (const Mailbox::Task& task : desk_.mailbox->take(/*and_close=*/true)) task();
    while (!desk_.errands.empty()) desk_.errands.front()->fail(stopping());
    desk_.finished.clear();
  }

  void each_second(Instant now) {
    for (const NodeId node : desk_.lines.keep_alive()) hooks_.on_silence(node);
    for (auto next = desk_.errands.begin(); next != desk_.errands.end();)
      (*next++)->look_at_the_time(now);
    reception_.each_second(now);
    std::erase_if(reception_.stations, [](const auto& one) { return one.second->is_gone(); });
    if (meter_.has_anything() && !settling_.exchange(true)) {
      const bool begun = hooks_.in_background([this] {
        meter_.settle();
        settling_ = false;
      });
      if (!begun) settling_ = false;
    }
    if (now < tidy_at_) return;
    tidy_at_ = now + 1h;
    engine_.post_unhurried([](engine::Turn& turn) {
      std::ignore = store::forget_old_prompts(turn.database, turn.now);
    });
  }

  void each_beat(Instant now, bool whole_second) {
    desk_.lines.close_idle();
    for (const auto& [name, station] : reception_.stations) {
      Histogram waits;
      if (whole_second) {
        for (const Errand* errand : station->waiting) waits.add(errand->age(now));
      }
      Station::News news = station->tend(now, whole_second, waits);
      Errand::serve_waiting(*station, now);
      if (news.replicas.empty() && !news.traffic) continue;
      engine_.post([service = name, news = std::move(news)](engine::Turn& turn) {
        for (const control::ReplicaNews& one : news.replicas)
          control::on_replica_news(turn.state, service, one, turn.now);
        if (news.traffic) control::on_traffic(turn.state, service, *news.traffic, turn.now);
      });
    }
  }

  engine::Engine& engine_;
  const Hooks hooks_;
  os::Poller poller_;
  Meter meter_;
  std::atomic<bool> settling_ = false;
  bool has_settings_ = false;  // for the engine's thread
  Desk desk_;
  Reception reception_;
  Instant tidy_at_ = Instant::clock::now() + 1min;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

Result<Means> Means::create() {
  os::Poller poller = TRY(os::Poller::create());
  os::Doorbell doorbell = TRY(os::Doorbell::create());
  return Means{std::move(poller), std::move(doorbell)};
}

std::unique_ptr<Gateway> Gateway::start(engine::Engine& engine, store::Store& store, Hooks hooks,
                                        Means means) {
  return std::make_unique<OwnThread>(engine, store, std::move(hooks), std::move(means));
}

ByName<Totals> totals_of(Gateway& gateway) {
  return dynamic_cast<OwnThread&>(gateway).of_each_station<Totals>([](const Station& station) {
    Totals totals = station.statistics.totals();
    totals.in_flight = station.in_flight;
    totals.waiting = static_cast<int>(station.waiting.size());
    return totals;
  });
}

bool Gateway::takes(std::string_view target) {
  return target.starts_with(openai_root) || target.starts_with(services_root);
}

net::Response Gateway::refusal(int status, std::string message) {
  const std::string_view code = status == 413   ? "request_too_large"
                                : status == 503 ? "overloaded"
                                                : "invalid_request";
  return response_to({status, code, std::move(message)});
}

}  // namespace gpuyard::gateway
