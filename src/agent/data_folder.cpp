#include "agent/data_folder.h"

#include <sys/stat.h>

namespace gpuyard::agent {
namespace {

constexpr Duration lock_patience = 3s;  // for an agent that is on its way out

}  // namespace

Result<os::Fd> DataFolder::occupy() const {
  TRY(os::make_folders(root, 0700));
  // A folder with other things in it, such as /srv, is not ours to close. What we put there is.
  if (TRY(os::list_folder(root)).empty() && chmod(root.c_str(), 0700) != 0) {
    return os::errno_failure("set the mode of", root);
  }
  Result<os::Fd> lock = os::lock_file(root + "/agent.lock", lock_patience);
  if (!lock && lock.error().fault == Fault::conflict) {
    return fail(Fault::conflict, "another agent is using {}; stop it, or choose another --data",
                root);
  }
  if (!lock) return lock;
  TRY(os::make_folders(records(), 0700));
  TRY(os::make_folders(logs(), 0700));
  TRY(os::sync_folder(root));
  return lock;
}

}  // namespace gpuyard::agent
