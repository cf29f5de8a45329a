#include "os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <thread>

namespace gpuyard::os {
namespace {

Failure code_failure(std::error_code code, std::string_view action, std::string_view subject) {
  errno = code.value();
  return errno_failure(action, subject);
}

Status write_durably(const std::string& path, std::string_view bytes, mode_t mode) {
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  if (fchmod(file.get(), mode) != 0) return errno_failure("set the mode of", path);
  TRY(write_all(file.get(), bytes, path));
  if (fsync(file.get()) != 0) return errno_failure("write", path);
  return {};
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Failure errno_failure(std::string_view action, std::string_view subject) {
  const int code = errno;
  Fault fault = Fault::internal;
  if (code == ENOENT) fault = Fault::not_found;
  if (code == EACCES || code == EPERM) fault = Fault::forbidden;
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) fault = Fault::no_space;
  return fail(fault, "cannot {} {}: {}", action, subject, std::generic_category().message(code));
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return errno_failure("open", path);
  return file;
}

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

Result<std::string> read_all(int fd, Bytes limit, std::string_view name) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (const auto size = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()))) {
    if (size < 0) return errno_failure("read", name);
    bytes.append(buffer.data(), size);
    if (std::ssize(bytes) > limit.count)
      return invalid("{} is larger than the limit of {}", name, limit);
  }
  return bytes;
}

Result<std::string> read_file(const std::string& path, Bytes limit) {
  const Fd file = TRY(open_file(path, O_RDONLY));
  return read_all(file.get(), limit, path);
}

Result<std::string> read_input(const std::string& path) {
  auto bytes =
      path == "-" ? read_all(STDIN_FILENO, mib(16), "the standard input") : read_file(path);
  if (!bytes) bytes.error().fault = Fault::invalid;
  return bytes;
}

Result<std::string> read_at(int fd, std::int64_t offset, std::size_t size, std::string_view name) {
  struct stat info = {};
  if (fstat(fd, &info) != 0) return errno_failure("read", name);
  std::string bytes(std::clamp<std::int64_t>(info.st_size - offset, 0, static_cast<off_t>(size)),
                    '\0');
  const auto got = TEMP_FAILURE_RETRY(pread(fd, bytes.data(), bytes.size(), offset));
  if (got < 0) return errno_failure("read", name);
  bytes.resize(got);
  return bytes;
}

Status write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const auto size = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (size < 0) return errno_failure("write", name);
    bytes.remove_prefix(size);
  }
  return {};
}

Status replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path + ".new";
  Status written = write_durably(draft, bytes, mode);
  if (written && rename(draft.c_str(), path.c_str()) != 0) written = errno_failure("replace", path);
  if (written) return sync_folder(parent_of(path));
  unlink(draft.c_str());
  return written;
}

Status sync_folder(const std::string& path) {
  const Fd folder = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  if (fsync(folder.get()) != 0) return errno_failure("write", path);
  return {};
}

Status make_folders(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  if (errno == ENOENT && parent_of(path) != path) {
    TRY(make_folders(parent_of(path), 0755));
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return errno_failure("create", path);
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  std::vector<std::string> entries;
  std::error_code code;
  for (std::filesystem::directory_iterator it(path, code), end; !code && it != end;
       it.increment(code)) {
    entries.push_back(it->path().filename());
  }
  if (code) return code_failure(code, "list", path);
  std::ranges::sort(entries);
  return entries;
}

Status remove_tree(const std::string& path) {
  std::error_code code;
  std::filesystem::remove_all(path, code);
  if (code) return code_failure(code, "remove", path);
  return {};
}

std::string parent_of(const std::string& path) {
  const auto slash = path.find_last_of('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string absolute(const std::string& path) {
  std::error_code code;
  std::string full = std::filesystem::absolute(path, code).lexically_normal();
  if (full.size() > 1 && full.back() == '/') full.pop_back();
  return code ? path : full;
}

Result<Fd> lock_file(const std::string& path, Duration patience) {
  constexpr Duration pause = 10ms;
  Fd file = TRY(open_file(path, O_RDWR | O_CREAT));
  for (; flock(file.get(), LOCK_EX | LOCK_NB) != 0; patience -= pause) {
    if (errno != EWOULDBLOCK) return errno_failure("lock", path);
    if (patience <= Duration{}) return fail(Fault::conflict, "another process holds {}", path);
    std::this_thread::sleep_for(pause);
  }
  return file;
}

bool nearly_full(const std::string& path) {
  struct statvfs disk = {};
  if (statvfs(path.c_str(), &disk) != 0) return false;
  const auto reserve = std::min<std::uint64_t>(mib(64).count, disk.f_blocks * disk.f_frsize / 20);
  return disk.f_bavail * disk.f_frsize < reserve;
}

}  // namespace gpuyard::os
