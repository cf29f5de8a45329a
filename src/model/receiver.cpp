#include "model/receiver.h"

#include <algorithm>

#include "base/text.h"

namespace gpuyard {

Status check(const Receiver& receiver) {
  return receiver.from ? in_field("from", check_mail_address(*receiver.from)) : Status();
}

Status check_mail_address(std::string_view address) {
  constexpr std::size_t longest = 254;
  const auto plain = [](char c) {
    return c > ' ' && c <= '~' &&
           std::string_view("<>()[],;:\\\"").find(c) == std::string_view::npos;
  };
  const auto parts = split(address, '@');
  if (address.size() <= longest && std::ranges::all_of(address, plain) && parts.size() == 2 &&
      !parts[0].empty() && !parts[1].empty())
    return {};
  return invalid("{} is no mail address; write it as li@example.edu", quoted(address));
}

}  // namespace gpuyard
