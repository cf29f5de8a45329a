// One card as named pieces of text, which every form of NVIDIA's output is first reduced to.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "devices/vendor.h"

namespace gpuyard::devices::nvidia {

// By CSV header without its unit, by XML path below <gpu>, or by DCGM metric or label.
using Fields = std::map<std::string, std::string, std::less<>>;

// `position` is the card's index if the fields give none.
Card card_of(const Fields& fields, int position);

}  // namespace gpuyard::devices::nvidia
