// Bytes as editors and tools save them, turned into text.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace gpuyard::codec {

// UTF-8 with LF line ends and no byte-order mark, from UTF-8, UTF-16 or GB18030.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace gpuyard::codec
