#include "extract/sandbox.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "extract/extraction.h"
#include "os/file.h"
#include "support/scratch.h"

namespace gpuyard::extract {
namespace {

enum class Outcome : std::uint8_t { works, refused, no_sandbox };

// What comes of `act` in a child, on a kernel that seems to lack the calls in `missing`.
Outcome in_child(bool sandboxed, const std::vector<int>& missing,
                 const std::function<bool()>& act) {
  const pid_t child = fork();
  if (child == 0) {
    scmp_filter_ctx kernel = seccomp_init(SCMP_ACT_ALLOW);
    for (const int call : missing) seccomp_rule_add(kernel, SCMP_ACT_ERRNO(ENOSYS), call, 0);
    seccomp_load(kernel);
    if (sandboxed && !enter_sandbox()) _exit(static_cast<int>(Outcome::no_sandbox));
    _exit(static_cast<int>(act() ? Outcome::works : Outcome::refused));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  return static_cast<Outcome>(WEXITSTATUS(status));
}

TEST(Sandbox, RefusesFilesSocketsProcessesAndMemoryWithLandlockAndWithout) {
  const ScratchFolder scratch;
  const std::string file = scratch / "file";
  ASSERT_TRUE(os::replace_file(file, "private"));
  const pid_t parent = getpid();
  const std::map<std::string, std::function<bool()>> acts = {
      {"read", [&] { return open(file.c_str(), O_RDONLY) >= 0; }},
      {"truncate", [&] { return open(file.c_str(), O_RDONLY | O_TRUNC) >= 0; }},
      {"create", [&] { return open((file + "2").c_str(), O_WRONLY | O_CREAT, 0600) >= 0; }},
      {"list", [&] { return open(os::parent_of(file).c_str(), O_DIRECTORY) >= 0; }},
      {"socket", [] { return socket(AF_INET, SOCK_STREAM, 0) >= 0; }},
      {"fork", [] { return fork() >= 0; }},
      {"signal", [&] { return kill(parent, 0) == 0; }},
      {"memory",
       [] {
         return mmap(nullptr, max_memory.count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED;
       }},
  };
  for (const auto& [name, act] : acts) {
    EXPECT_EQ(in_child(false, {}, act), Outcome::works) << name;
    EXPECT_EQ(in_child(true, {}, act), Outcome::refused) << name;
    EXPECT_EQ(in_child(true, {SCMP_SYS(landlock_create_ruleset)}, act), Outcome::refused) << name;
  }
}

TEST(Sandbox, FailsWithoutSeccomp) {
  EXPECT_EQ(in_child(true, {}, [] { return true; }), Outcome::works);
  EXPECT_EQ(in_child(true, {SCMP_SYS(seccomp), SCMP_SYS(prctl)}, [] { return true; }),
            Outcome::no_sandbox);
}

}  // namespace
}  // namespace gpuyard::extract
