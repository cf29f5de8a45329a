#include "agent/serving/outlets.h"

#include <array>
#include <random>

#include "agent/supervisor/job_port.h"
#include "crypto/secrets.h"
#include "model/engines.h"

namespace gpuyard::agent {
namespace {

// Below the ports that the kernel hands out by itself, since a model may load for minutes before
// it listens; and below those where the members of a job meet. SGLang takes some above its own.
constexpr int first_port = 12'000;
constexpr int last_port = 18'999;
constexpr int tries = 100;
constexpr std::size_t key_bytes = 20;

// The engines read these by themselves, so that even a plain command is closed to its neighbours.
constexpr std::array engines_key_variables = {"LLAMA_API_KEY", "VLLM_API_KEY"};

Result<int> free_port(const std::set<int>& taken) {
  std::minstd_rand random(std::random_device{}());
  for (int tried = 0; tried < tries; ++tried) {
    const int port = std::uniform_int_distribution(first_port, last_port)(random);
    if (!taken.contains(port) && is_free(port)) return port;
  }
  return fail(Fault::unavailable, "found no free port from {} to {}", first_port, last_port);
}

}  // namespace

Status open_outlet(Order& order, const std::set<int>& taken) {
  Launch& launch = order.launch;
  Outlet outlet{TRY(free_port(taken)), crypto::random_hex(key_bytes)};
  launch.env[port_variable] = std::to_string(outlet.port);
  launch.secrets[key_variable] = outlet.key;
  for (const char* name : engines_key_variables) launch.secrets[name] = outlet.key;
  order.outlet = std::move(outlet);
  return {};
}

}  // namespace gpuyard::agent
