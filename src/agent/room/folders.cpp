// The folders that a job asks for, checked as its own account sees them.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "agent/room/furniture.h"
#include "agent/steps/scratch.h"
#include "base/text.h"
#include "model/staging.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::agent {
namespace {

struct Found {
  std::string path;  // with no link in it
  struct stat facts = {};
};

// Path and identity come from one descriptor, so no link can be changed in between.
Result<Found> find(const std::string& path) {
  const os::Fd file(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!file && errno == ENOENT) return invalid("there is no {} on this node", path);
  if (!file) return invalid("{}", os::errno_failure("reach", path).value().message);
  std::error_code code;
  Found found{std::filesystem::read_symlink(text("/proc/self/fd/{}", file.get()), code)};
  if (code || fstat(file.get(), &found.facts) != 0) return invalid("cannot follow {}", path);
  if (S_ISDIR(found.facts.st_mode) || S_ISREG(found.facts.st_mode)) return found;
  return invalid("{} is neither a folder nor a file", path);
}

// An image or a sandbox needs its own of these.
bool is_of_the_system(const std::string& path) {
  const std::vector<std::string> whole = {"/", "/usr", "/usr/local", "/opt", "/var", "/tmp"};
  return std::ranges::count(whole, path) > 0 ||
         is_within(path,
                   {"/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", "/run",
                    "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local/bin", "/usr/local/lib"});
}

class Folders {
 public:
  Folders(const Order& order, Furniture& furniture) : order_(order), furniture_(furniture) {
    for (const std::string& path : order.launch.mount_paths) {
      if (const auto found = find(path)) allowed_.push_back(found->path);
    }
  }

  // A sandbox has the home folder too, and so whatever lies in it.
  Status add_own(const Account& account) {
    const Launch& launch = order_.launch;
    const auto home = find(account.home);
    const bool has_home = launch.sandbox && home && !is_of_the_system(home->path);
    const Status added = launch.workdir ? add_working_folder(*launch.workdir) : Status();
    if (has_home && !is_taken(account.home)) add(*home, {.target = account.home});
    return added || !has_home || !is_within(*launch.workdir, {account.home}) ? added : Status();
  }

  Status add_all(const Account& account) {
    const Launch& launch = order_.launch;
    const Status added = add_own(account);
    furniture_.has_working_folder = added && launch.workdir;
    if (!added) {
      const std::string why = text("its folder is not mounted: {}", added.error().message);
      if ((launch.sandbox && !launch.roams) || !launch.outputs.empty()) return invalid("{}", why);
      os::tell(why);
    }
    for (const Mount& mount : launch.mounts) {
      const Found found = TRY(find(mount.source));
      TRY(check_allowed(mount.source, found));
      add(found, mount);
    }
    // An admin has named these, so mount_paths need not.
    for (const std::string& path : data_paths(launch)) {
      const std::string place = path.substr(0, path.find_last_not_of('/') + 1);
      if (!is_taken(place)) add(TRY(find(place)), {.target = place, .read_only = true});
    }
    std::ranges::sort(furniture_.mounts, {}, &Mount::target);
    return check_nesting();
  }

 private:
  bool is_taken(const std::string& target) const {
    return std::ranges::count(order_.launch.mounts, target, &Mount::target) > 0 ||
           std::ranges::count(furniture_.mounts, target, &Mount::target) > 0;
  }

  Status add_working_folder(const std::string& given) {
    std::string folder = std::filesystem::path(given + "/").lexically_normal().parent_path();
    const bool uploaded = is_within(folder, {copies_path(order_)});
    if (uploaded) folder = copies_path(order_);
    const Found found = TRY(find(folder));
    if (is_of_the_system(folder) || is_of_the_system(found.path)) {
      return invalid("{} is one of the system's", folder);
    }
    if (order_.launch.mount_paths.empty()) {
      if (faccessat(AT_FDCWD, found.path.c_str(), W_OK, AT_EACCESS) != 0) {
        return invalid("the job's account may not write in {}, and the cluster has no mount_paths",
                       folder);
      }
      allowed_ = {found.path};
    }
    if (!uploaded) TRY(check_allowed(folder, found));
    if (!is_taken(folder)) add(found, {.target = folder});
    return {};
  }

  Status check_allowed(const std::string& named, const Found& found) const {
    if (is_within(found.path, allowed_)) return {};
    const auto& paths = order_.launch.mount_paths;
    return fail(Fault::forbidden, "{} {} outside what may be mounted here: {}", named,
                named == found.path ? "is" : text("leads to {}, which is", found.path),
                paths.empty() ? "the job's own folder" : joined(paths, ", "));
  }

  void add(const Found& found, Mount mount) {
    furniture_.fixtures.push_back({mount.target, static_cast<std::int64_t>(found.facts.st_dev),
                                   static_cast<std::int64_t>(found.facts.st_ino), mount.read_only});
    mount.source = found.path;
    furniture_.mounts.push_back(std::move(mount));
  }

  // A container program would make a missing place, as root, in the folder that is mounted around.
  Status check_nesting() const {
    for (const Mount& inner : furniture_.mounts) {
      for (const Mount& outer : furniture_.mounts) {
        if (&inner == &outer || !is_within(inner.target, {outer.target})) continue;
        const std::string place = outer.source + inner.target.substr(outer.target.size());
        if (!find(place))
          return invalid("nothing can be mounted at {}; make {}", inner.target, place);
      }
    }
    return {};
  }

  const Order& order_;
  Furniture& furniture_;
  std::vector<std::string> allowed_;
};

}  // namespace

bool would_see_its_folder(const Order& order, const Account& account) {
  if (!order.launch.image && !order.launch.sandbox) return true;
  const auto as_the_user = Impersonation::of(account);
  Furniture trial;
  return as_the_user && Folders(order, trial).add_own(account);
}

Status add_folders(const Order& order, const Account& account, Furniture& furniture) {
  const Impersonation as_the_user = TRY(Impersonation::of(account));
  return Folders(order, furniture).add_all(account);
}

}  // namespace gpuyard::agent
