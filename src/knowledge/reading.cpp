#include "knowledge/reading.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "codec/json.h"
#include "os/piped.h"
#include "os/system.h"

namespace gpuyard::knowledge {
namespace {

using extract::Extraction;

constexpr int cannot_run = 127;
constexpr std::size_t max_note_bytes = 500;

// The program gets a copy, so that it holds nothing of the blob store.
Result<os::Fd> memory_file() {
  os::Fd file(memfd_create("document", MFD_CLOEXEC));
  if (!file) return os::errno_failure("create", "a file in memory");
  return file;
}

// Its status, or nothing if it had to be killed.
std::optional<int> wait_for(pid_t child, const std::atomic<bool>& stopping) {
  const Duration deadline = os::uptime() + extract::max_time;
  int status = 0;
  for (Duration pause = 1ms; waitpid(child, &status, WNOHANG) == 0;
       pause = std::min<Duration>(pause + 1ms, 50ms)) {
    if (stopping || os::uptime() > deadline) {
      kill(child, SIGKILL);
      TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
      return std::nullopt;
    }
    std::this_thread::sleep_for(pause);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool within_limits(const Extraction& extraction) {
  return extraction.passages.size() <= extract::max_passages &&
         extraction.note.value_or("").size() <= max_note_bytes &&
         std::ranges::all_of(extraction.passages, [](const extract::Passage& passage) {
           return passage.text.size() <= extract::max_passage_bytes &&
                  passage.heading.value_or("").size() <= extract::max_heading_bytes;
         });
}

}  // namespace

Result<Extraction> extract_from(const blobs::BlobStore& blobs, const Unread& document,
                                const std::atomic<bool>& stopping) {
  const os::Fd in = TRY(memory_file());
  const os::Fd out = TRY(memory_file());
  for (std::int64_t offset = 0; offset < document.bytes; offset += part_size.count) {
    TRY(os::write_all(in.get(), TRY(blobs.read(document.blob, offset, part_size.count)),
                      "a document"));
  }
  lseek(in.get(), 0, SEEK_SET);

  const std::string program = os::sibling_program(extract::program);
  std::array<char*, 1> no_variables = {nullptr};  // the server's may be secret
  const pid_t child =
      TRY(os::spawn_with({program, document.name}, {.in = in.get(), .out = out.get()}, [&] {
        environ = no_variables.data();
        return setsid() >= 0;  // a Ctrl-C for the server is not the document's fault
      }));
  const std::optional<int> status = wait_for(child, stopping);
  if (stopping || status == 128 + SIGTERM) return fail(Fault::unavailable, "the reading was ended");
  if (status == cannot_run) {
    return fail(Fault::unavailable, "{} is missing, or lacks a library such as poppler", program);
  }
  if (!status) {
    return Extraction{.note =
                          text("reading it takes more than {}", duration_text(extract::max_time))};
  }
  lseek(out.get(), 0, SEEK_SET);
  auto extraction =
      os::read_all(out.get(), extract::max_output, "the passages").and_then([](const auto& json) {
        return codec::from_json<Extraction>(json);
      });
  if (status == 0 && extraction && within_limits(*extraction)) return extraction;
  return Extraction{.note = text("it is damaged, or reading it takes more than {} of memory",
                                 extract::max_memory)};
}

}  // namespace gpuyard::knowledge
