// What the node's tests share: scratch folders, waiting, and attempts run by real supervisors.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <thread>

#include "agent/attempts.h"
#include "base/text.h"
#include "crypto/secrets.h"
#include "os/system.h"
#include "protocol/log_frames.h"

#define REQUIRE_ROOT() \
  if (geteuid() != 0) GTEST_SKIP() << "needs root"

namespace gpuyard::agent {

using testing::HasSubstr;
using testing::Not;

inline const std::string agent_program = GPUYARD_PROGRAMS "/gpuyard-agent";
inline const std::string supervisor_program = GPUYARD_PROGRAMS "/gpuyard-supervisor";

// Open to every account, since jobs write there.
struct Scratch {
  Scratch() {
    INVARIANT(mkdtemp(path.data()) != nullptr);
    chmod(path.c_str(), 0777);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { (void)os::remove_tree(path); }

  std::string operator/(std::string_view name) const { return text("{}/{}", path, name); }
  std::string read(std::string_view name) const { return os::read_file(*this / name).value_or(""); }
  void write(std::string_view name, std::string_view bytes, mode_t mode = 0644) const {
    INVARIANT(os::replace_file(*this / name, bytes, mode).has_value());
  }

  std::string path = "/tmp/gpuyard-test-XXXXXX";
};

inline bool eventually(const std::function<bool()>& condition) {
  for (const Duration deadline = os::uptime() + 60s; os::uptime() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(2ms);
  }
  return false;
}

// An orphan stays a zombie where the first process does not reap.
inline bool is_running(pid_t pid) {
  const std::string stat = os::read_file(text("/proc/{}/stat", pid)).value_or("");
  return !stat.empty() && stat.find(") Z ") == std::string::npos;
}

struct Output {
  explicit Output(std::string_view log) {
    protocol::FrameReader().feed(log, [&](protocol::Stream stream, std::string_view bytes) {
      (stream == protocol::Stream::out   ? out
       : stream == protocol::Stream::err ? err
                                         : notes) += bytes;
    });
  }

  std::string out;
  std::string err;
  std::string notes;
};

inline AttemptId attempt_id(int job) {
  return {.job = {.submission = {job}}};
}

// A job that waits ends with its folder, so that a failed test leaves nothing running.
inline const std::string until_released = "until [ -e go -o ! -e \"$PWD\" ]; do sleep 0.01; done";

inline Launch shell_job(int job, const std::string& script, const std::string& folder) {
  return {.attempt = attempt_id(job),
          .argv = {"sh", "-c", script},
          .workdir = folder,
          .unix_account = os::account_name(),
          .grace = 10min};
}

// The agent's table of attempts, with the test in the place of the rest of the agent.
class NodeTest : public testing::Test {
 protected:
  NodeTest() {
    INVARIANT(folder.occupy().has_value());
    restart();
  }

  // As when the agent is killed, and another starts.
  void restart() {
    attempts.emplace(
        folder, supervisor_program,
        Attempts::Hooks{.plan = [this](const Launch& launch) { return order_for(launch); },
                        .report = [this](const AttemptReport& sent) { heard[sent.attempt] = sent; },
                        .server_time = os::now});
    heard.clear();
    INVARIANT(attempts->recover().has_value());
  }

  Order order_for(const Launch& launch) const {
    Order order = terms;
    order.launch = launch;
    order.log_path = folder.log(launch.attempt);
    order.mark = crypto::random_hex(8);
    return order;
  }

  Launch job(const std::string& script) { return shell_job(++jobs, script, work.path); }
  Launch program(std::vector<std::string> argv) {
    Launch launch = job("");
    launch.argv = std::move(argv);
    return launch;
  }

  bool follow_until(const std::function<bool()>& condition) {
    return eventually([&] {
      attempts->reap();
      attempts->refresh_all();
      return condition();
    });
  }
  // Starts a job, and waits until it is reported and has written to the file `ready`.
  AttemptId start_until_ready(const Launch& launch) {
    attempts->start(launch);
    EXPECT_TRUE(
        follow_until([&] { return heard[launch.attempt].started && !work.read("ready").empty(); }));
    return launch.attempt;
  }
  AttemptEnd end_of(const AttemptId& id) {
    EXPECT_TRUE(follow_until([&] { return heard[id].end.has_value(); }));
    return heard[id].end.value_or(AttemptEnd{.how = Ending::vanished});
  }
  AttemptEnd run(const Launch& launch) {
    attempts->start(launch);
    return end_of(launch.attempt);
  }
  Output last_output() const {
    return Output(os::read_file(folder.log(attempt_id(jobs))).value_or(""));
  }
  std::string output_of(const Launch& launch) {
    const AttemptEnd end = run(launch);
    EXPECT_EQ(end.exit_code, 0) << end.detail.value_or("") << last_output().err;
    return last_output().out;
  }

  AttemptRecord record_of(const AttemptId& id) const {
    return AttemptRecord::open(folder.record(id), 0).value();
  }
  void kill_supervisor(const AttemptId& id) const {
    kill(record_of(id).progress()->supervisor.value(), SIGKILL);
    EXPECT_TRUE(eventually([&] { return !record_of(id).supervised(); }));
  }
  pid_t pid_in(std::string_view file) const { return std::stoi(work.read(file)); }

  Scratch work;
  DataFolder folder = {work / "node"};
  Order terms = {.accounts = {.root = true}, .uid_base = 1'900'000'000, .log_limit = mib(8)};
  std::optional<Attempts> attempts;
  std::map<AttemptId, AttemptReport> heard;
  int jobs = 0;
};

}  // namespace gpuyard::agent
