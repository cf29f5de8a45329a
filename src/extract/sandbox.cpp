#include "extract/sandbox.h"

#include <fcntl.h>
#include <iconv.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <tuple>

#include "extract/extraction.h"
#include "os/file.h"

namespace gpuyard::extract {
namespace {

// Many Chinese PDFs only name their encoding, which poppler then looks up here.
constexpr const char* character_tables = "/usr/share/poppler";

Status limit(int resource, std::int64_t most) {
  rlimit value = {};
  getrlimit(resource, &value);
  value.rlim_cur = value.rlim_max = std::min<rlim_t>(value.rlim_max, most);
  return setrlimit(resource, &value) == 0 ? Status() : os::errno_failure("set", "a limit");
}

// Each is a library that the C library loads on first use, and keeps while a converter is open.
void load_encodings() {
  for (const char* encoding : {"GB18030", "UTF-16LE", "UTF-16BE", "UTF-32LE"}) {
    std::ignore = iconv_open("UTF-8", encoding);
    std::ignore = iconv_open(encoding, "UTF-8");
  }
}

// Whether files can now be left to Landlock.
bool confine_files() {
  const landlock_ruleset_attr everything = {(LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
  const os::Fd rules(syscall(SYS_landlock_create_ruleset, &everything, sizeof everything, 0));
  const os::Fd tables(open(character_tables, O_PATH | O_DIRECTORY));
  if (!rules || !tables) return false;
  const landlock_path_beneath_attr reading = {
      LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR, tables.get()};
  return syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &reading, 0) ==
             0 &&
         syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

// Any other call fails, as if for want of permission.
Status confine_calls(bool may_open) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ERRNO(EACCES)),
                                                      seccomp_release);
  int code = filter ? 0 : -ENOMEM;
  const auto allow = [&](int call, auto... conditions) {
    if (code != 0) return;
    code =
        seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, sizeof...(conditions), conditions...);
  };
  for (const int call :
       {SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(lseek), SCMP_SYS(close), SCMP_SYS(brk),
        SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(futex), SCMP_SYS(getrandom),
        SCMP_SYS(clock_gettime), SCMP_SYS(rt_sigprocmask), SCMP_SYS(exit_group)}) {
    allow(call);
  }
  allow(SCMP_SYS(write), scmp_arg_cmp{0, SCMP_CMP_EQ, STDOUT_FILENO, 0});
  if (may_open) {
    // Landlock's first versions do not cover truncating.
    constexpr int more_than_reading = O_ACCMODE | O_CREAT | O_TRUNC | O_PATH;
    allow(SCMP_SYS(openat), scmp_arg_cmp{2, SCMP_CMP_MASKED_EQ, more_than_reading, O_RDONLY});
    for (const int call : {SCMP_SYS(fstat), SCMP_SYS(newfstatat), SCMP_SYS(getdents64)})
      allow(call);
  }
  if (code == 0) code = seccomp_load(filter.get());
  if (code == 0) return {};
  return fail(Fault::unavailable,
              "the server cannot make a sandbox (seccomp: {}), and reads no document without one",
              std::strerror(-code));
}

}  // namespace

Status enter_sandbox() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  setpriority(PRIO_PROCESS, 0, 10);
  TRY(limit(RLIMIT_AS, max_memory.count));
  TRY(limit(RLIMIT_FSIZE, max_output.count));
  TRY(limit(RLIMIT_CPU, std::chrono::ceil<std::chrono::seconds>(max_time).count() + 1));
  TRY(limit(RLIMIT_CORE, 0));
  load_encodings();
  return confine_calls(confine_files());
}

}  // namespace gpuyard::extract
