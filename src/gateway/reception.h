// Where a request is told apart, let in or refused, and sent on its errand.
#pragma once

#include "gateway/errand.h"
#include "gateway/turns.h"

namespace gpuyard::gateway {

inline constexpr std::string_view openai_root = "/v1/";
inline constexpr std::string_view services_root = "/services/";

// Does what needs nothing of the gateway's thread. It may answer the request, and then gives null.
std::shared_ptr<Visit> prepare_visit(const std::shared_ptr<Mailbox>& mailbox, net::Request request,
                                     std::shared_ptr<net::Reply> reply);

// For the gateway's thread.
class Reception {
 public:
  Reception(Desk& desk, store::Store& store, const Hooks& hooks)
      : desk_(desk), store_(store), hooks_(hooks) {}

  void receive(const std::shared_ptr<Visit>& visit);
  void receive_own(const std::shared_ptr<Visit>& visit, const Client& client);
  void each_second(Instant now) {
    access.forget_old(now);
    searches_.begin_what_may();
  }

  std::shared_ptr<const Config> config;
  ByName<std::shared_ptr<Station>> stations;
  Access access;

 private:
  void identify(const std::shared_ptr<Visit>& visit);
  void admit(const std::shared_ptr<Visit>& visit, const Credential& credential);
  Checked<void> route(const std::shared_ptr<Visit>& visit, const Credential& credential);
  Checked<Pass> pass_for(const Visit& visit, const Credential& credential,
                         const std::string& service, Protocol protocol);
  Checked<void> list_models(const Visit& visit, const Credential& credential);
  Checked<void> to_model(const std::shared_ptr<Visit>& visit, const Credential& credential);
  Checked<void> to_service(const std::shared_ptr<Visit>& visit, const Credential& credential);
  bool ground(const std::shared_ptr<Visit>& visit, Pass pass, std::int64_t set_aside);

  Desk& desk_;
  store::Store& store_;
  const Hooks& hooks_;
  Turns searches_{hooks_.in_background};
};

}  // namespace gpuyard::gateway
