// The release that this program belongs to.
#pragma once

#include <string_view>

namespace gpuyard {

std::string_view version();

}  // namespace gpuyard
