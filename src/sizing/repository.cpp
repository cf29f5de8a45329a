#include "sizing/repository.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "os/file.h"
#include "sizing/gguf.h"
#include "sizing/transformers.h"

namespace gpuyard::sizing {
namespace {

constexpr std::size_t most_listed = 12;

class Folder final : public Repository {
 public:
  explicit Folder(std::string path) : path_(std::move(path)) {}

  // Quantisations are often kept in folders of their own, one level down.
  Status add(const std::string& name, int depth) {
    struct stat info = {};
    if (stat(path_of(name).c_str(), &info) != 0) return {};
    if (S_ISREG(info.st_mode))
      files[name] = std::min<std::int64_t>(info.st_size, largest_file.count);
    if (!S_ISDIR(info.st_mode) || depth == 0) return {};
    const auto names = os::list_folder(path_of(name));
    if (!names) return name.empty() ? Status(Failure(names.error())) : Status();
    for (const std::string& inner : *names) {
      if (++seen_ > most_files) return invalid("it holds more than {} files", most_files);
      if (!inner.starts_with('.')) TRY(add(name.empty() ? inner : name + "/" + inner, depth - 1));
    }
    return {};
  }

  Result<std::string> read(const std::string& file, std::int64_t offset,
                           std::int64_t size) override {
    const os::Fd fd = TRY(os::open_file(path_of(file), O_RDONLY | O_NONBLOCK));
    std::string bytes = TRY(os::read_at(fd.get(), offset, size, file));
    if (std::ssize(bytes) < size) return invalid("it has shrunk while it was being read");
    return bytes;
  }

  std::string path_of(const std::string& name) const {
    return name.empty() ? path_ : path_ + (path_.ends_with('/') ? "" : "/") + name;
  }

 private:
  std::string path_;
  std::size_t seen_ = 0;
};

// Without the eyes of a model that sees, and without the later parts of one that is split.
std::vector<std::string> gguf_models(const Repository& repository) {
  std::vector<std::string> models;
  for (const auto& [file, _] : repository.files) {
    if (file.ends_with(".gguf") && file.find("mmproj") == std::string::npos &&
        file.find("imatrix") == std::string::npos && parts_of(file).front() == file)
      models.push_back(file);
  }
  return models;
}

// Q4_K is not Q4_K_M, and F16 is not BF16.
bool has_quantisation(const std::string& file, const std::string& quantisation) {
  const std::string name = "/" + folded(file);
  const std::string word = folded(quantisation);
  for (std::size_t at = 0; (at = name.find(word, at + 1)) != std::string::npos;) {
    const char after = name[at + word.size()];
    if (std::string_view("/.-_").find(name[at - 1]) != std::string_view::npos &&
        (after == '.' || after == '-'))
      return true;
  }
  return false;
}

std::string listed(std::vector<std::string> files) {
  const std::size_t more = files.size() - std::min(files.size(), most_listed);
  files.resize(files.size() - more);
  return joined(files, ", ") + (more > 0 ? text(" and {} more", more) : "");
}

Result<std::string> picked(const Repository& repository, const std::vector<std::string>& models,
                           const std::string& pick) {
  if (repository.files.contains(pick)) return parts_of(pick).front();
  if (pick.empty() && models.size() == 1) return models.front();
  std::vector<std::string> fitting;
  std::ranges::copy_if(models, std::back_inserter(fitting), [&](const std::string& file) {
    return has_quantisation(file, pick.empty() ? "Q4_K_M" : pick);
  });
  // Some publishers offer one both whole and in parts.
  const auto whole = std::ranges::count_if(
      fitting, [](const std::string& file) { return parts_of(file).size() == 1; });
  if (fitting.size() == 2 && whole == 1) return fitting[parts_of(fitting[0]).size() == 1 ? 0 : 1];
  if (fitting.size() == 1) return fitting.front();
  if (fitting.empty() && !pick.empty())
    return invalid("it has no {}; it has {}", quoted(pick), listed(models));
  return invalid("choose one of its files by adding :QUANTISATION or :FILE; it has {}",
                 listed(fitting.empty() ? models : fitting));
}

}  // namespace

Failure not_a_model(std::string_view start, std::string_view kind) {
  if (start.starts_with("version "))
    return invalid("it is only a Git LFS pointer; run `git lfs pull` in its folder");
  if (start.starts_with('<')) return invalid("it is a web page, not a model; download it again");
  return invalid("it is no {} file", kind);
}

Result<Facts> facts_of(Repository& repository, const std::string& pick,
                       std::optional<Format> wanted) {
  const std::vector<std::string> models = gguf_models(repository);
  const bool has_config = repository.files.contains("config.json");
  if (models.empty() && !pick.empty())
    return invalid("it has no GGUF file for {} to pick", quoted(pick));
  if (models.empty() && !has_config) {
    if (repository.files.contains("adapter_config.json"))
      return invalid("it is an adapter; serve its base model, and give the adapter to the engine");
    return invalid("it has neither a config.json nor a GGUF file");
  }
  // Many repositories of GGUF files have a config.json too.
  const bool other_format =
      has_config && pick.empty() && wanted != Format::gguf && has_weights(repository);
  if (models.empty() || other_format) return transformers_facts(repository);
  return gguf_facts(repository, TRY(picked(repository, models, pick)));
}

Result<Facts> facts_at(const std::string& path, const std::string& pick,
                       std::optional<Format> wanted) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0)
    return fail(Fault::not_found, "{}", os::errno_failure("read", path).value().message);
  const bool is_folder = S_ISDIR(info.st_mode);
  if (!is_folder && !S_ISREG(info.st_mode)) return invalid("it is neither a file nor a folder");
  const std::string name = is_folder ? "" : path.substr(path.rfind('/') + 1);
  for (const char* ending : {".json", ".safetensors"}) {
    if (name.ends_with(ending)) return invalid("it is only a part of a model; name its folder");
  }
  Folder folder(is_folder ? path : os::parent_of(path));
  for (const std::string& part : parts_of(name)) TRY(folder.add(part, is_folder ? 2 : 0));
  Facts facts =
      TRY(is_folder ? facts_of(folder, pick, wanted) : gguf_facts(folder, parts_of(name).front()));
  if (facts.file) facts.file = folder.path_of(*facts.file);
  return facts;
}

}  // namespace gpuyard::sizing
