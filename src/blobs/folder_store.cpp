#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "blobs/blob_store.h"
#include "os/file.h"

namespace gpuyard::blobs {
namespace {

constexpr std::string_view magic = "GPYBLOB1";
constexpr std::int64_t header_size = 16;

std::string header_of(Label label) {
  const std::array words = {htonl(label.format_version), htonl(label.key_id)};
  return std::string(magic).append(reinterpret_cast<const char*>(words.data()), sizeof words);
}

// A file that a crash cut off within its header is an empty blob.
Result<BlobFacts> facts_of(const os::Fd& file, const std::string& path) {
  const std::string header = TRY(os::read_at(file.get(), 0, header_size, path));
  if (std::ssize(header) < header_size) return BlobFacts{};
  if (!header.starts_with(magic)) return fail(Fault::internal, "{} is not a blob", path);
  std::array<std::uint32_t, 2> words{};
  std::memcpy(words.data(), header.data() + magic.size(), sizeof words);
  return BlobFacts{{ntohl(words[0]), ntohl(words[1])},
                   lseek(file.get(), 0, SEEK_END) - header_size};
}

class FolderStore final : public BlobStore {
 public:
  explicit FolderStore(std::string folder) : folder_(std::move(folder)) {}

  Result<std::int64_t> append(const std::string& key, Label label, std::int64_t offset,
                              std::string_view bytes) override {
    if (os::nearly_full(folder_)) return fail(Fault::no_space, "the server's disk is full");
    const std::string path = path_of(key);
    TRY(os::make_folders(os::parent_of(path)));
    const os::Fd file = TRY(os::open_file(path, O_RDWR | O_CREAT | O_APPEND));
    if (flock(file.get(), LOCK_EX) != 0) return os::errno_failure("lock", path);

    const std::int64_t size = TRY(facts_of(file, path)).size;
    if (offset > size) return size;
    bytes.remove_prefix(std::min<std::size_t>(size - offset, bytes.size()));
    if (size == 0) {
      if (ftruncate(file.get(), 0) != 0) return os::errno_failure("write", path);
      TRY(os::write_all(file.get(), header_of(label), path));
    }
    TRY(os::write_all(file.get(), bytes, path));
    if (fdatasync(file.get()) != 0) return os::errno_failure("write", path);
    if (size == 0) TRY(os::sync_folder(os::parent_of(path)));
    return size + std::ssize(bytes);
  }

  Result<BlobFacts> facts(const std::string& key) const override {
    const std::string path = path_of(key);
    if (!os::exists(path)) return BlobFacts{};
    return facts_of(TRY(os::open_file(path, O_RDONLY)), path);
  }

  Result<std::string> read(const std::string& key, std::int64_t offset,
                           std::size_t at_most) const override {
    const std::string path = path_of(key);
    if (!os::exists(path)) return std::string();
    const os::Fd file = TRY(os::open_file(path, O_RDONLY));
    return os::read_at(file.get(), header_size + offset, at_most, path);
  }

 private:
  std::string path_of(const std::string& key) const {
    INVARIANT(key.find("..") == std::string::npos);
    return folder_ + "/" + key;
  }

  std::string folder_;
};

}  // namespace

Result<std::unique_ptr<BlobStore>> open_folder(const std::string& folder) {
  TRY(os::make_folders(folder));
  return std::make_unique<FolderStore>(folder);
}

}  // namespace gpuyard::blobs
