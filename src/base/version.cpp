#include "base/version.h"

namespace gpuyard {

std::string_view version() {
  return GPUYARD_VERSION;
}

}  // namespace gpuyard
