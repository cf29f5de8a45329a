// Shuts this process in, for good, before it looks at a document. It needs no privileges.
#pragma once

#include "base/result.h"

namespace gpuyard::extract {

// Afterwards it can compute, within the limits of extraction.h, and use the descriptors that it
// has. It can make no socket and no process, and signal nobody. With Landlock it can read
// poppler's tables of characters and no other file; without, it can open none at all.
//
// Fails where the kernel has no seccomp filters.
Status enter_sandbox();

}  // namespace gpuyard::extract
