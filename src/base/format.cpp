// The one copy of fmt's implementation. Other files include only its light header, and no program
// has to load libfmt, and libstdc++ with it, when it starts.
#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace gpuyard {

std::string format_erased(std::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace gpuyard
