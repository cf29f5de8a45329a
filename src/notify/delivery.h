// Makes a letter into what its receiver takes, and has gpuyard-notify send that.
#pragma once

#include <atomic>

#include "notify/outbox.h"

namespace gpuyard::notify {

// It blocks for up to a little more than courier::time_limit, or until `abandon` is set. A letter
// that holds nothing is a test. `link` leads to the console.
Delivery deliver(const Letter& letter, const Config& config, const std::string& link,
                 const std::atomic<bool>& abandon);

}  // namespace gpuyard::notify
