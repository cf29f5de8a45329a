// Files and folders. Every error names the path; a full disk is Fault::no_space.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace gpuyard::os {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// "cannot <action> <subject>: <errno's text>".
Failure errno_failure(std::string_view action, std::string_view subject);

Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);  // close-on-exec
bool exists(const std::string& path);

// Reads to the end. More than `limit` is Fault::invalid.
Result<std::string> read_all(int fd, Bytes limit, std::string_view name);
Result<std::string> read_file(const std::string& path, Bytes limit = mib(16));
// A file that a user named, or the standard input for "-". Any failure is Fault::invalid.
Result<std::string> read_input(const std::string& path);
// Up to `size` bytes from `offset`; fewer only at the end of the file.
Result<std::string> read_at(int fd, std::int64_t offset, std::size_t size, std::string_view name);
Status write_all(int fd, std::string_view bytes, std::string_view name);

// After a crash or a power cut the file is either as it was or wholly replaced.
Status replace_file(const std::string& path, std::string_view bytes, mode_t mode = 0600);
Status sync_folder(const std::string& path);

Status make_folders(const std::string& path, mode_t mode = 0700);  // `mode` is for the last one
Result<std::vector<std::string>> list_folder(const std::string& path);  // names, sorted
Status remove_tree(const std::string& path);                            // absent is fine

std::string parent_of(const std::string& path);
std::string absolute(const std::string& path);

// Held until the descriptor closes. Fault::conflict if another process still has it after
// `patience`.
Result<Fd> lock_file(const std::string& path, Duration patience = {});

// Whether the disk of `path` is down to the last 64M (a twentieth, if it is small). That reserve
// is kept for recording what has already begun.
bool nearly_full(const std::string& path);

}  // namespace gpuyard::os
