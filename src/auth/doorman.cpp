#include "auth/doorman.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "crypto/passwords.h"
#include "os/system.h"

namespace gpuyard::auth {
namespace {

// Each takes a processor and much memory, and each that waits takes one of the server's workers.
constexpr int at_once = 2;
constexpr int most_waiting = 8;
constexpr long shortest_password = 10;  // characters
constexpr std::size_t longest_password = 1024;
constexpr std::size_t fewest_kinds = 5;  // of bytes
constexpr std::size_t longest_name = 200;

Status check_strength(const std::string& name, const std::string& password) {
  if (password.size() > longest_password)
    return invalid("is longer than {} bytes", longest_password);
  const auto begins_character = [](char c) { return (c & 0xC0) != 0x80; };
  if (std::ranges::count_if(password, begins_character) < shortest_password)
    return invalid("needs {} characters or more", shortest_password);
  if (std::set(password.begin(), password.end()).size() < fewest_kinds || all_digits(password) ||
      folded(password) == folded(name))
    return invalid("is too easy to guess; a few unrelated words make a good one");
  return {};
}

}  // namespace

Status Doorman::in_turn(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (waiting_ >= most_waiting) return fail(Fault::unavailable, "many are signing in; try again");
  ++waiting_;
  turn_.wait(lock, [this] { return working_ < at_once; });
  --waiting_;
  ++working_;
  lock.unlock();
  work();
  lock.lock();
  --working_;
  turn_.notify_one();
  return {};
}

// Passwords are narrowed, since an input method may give full-width forms of the same keys.
Result<Doorman::Verdict> Doorman::check(const std::string& name, const std::string& address,
                                        const std::optional<std::string>& hash,
                                        std::string_view password) {
  const std::string known_as = name.substr(0, longest_name);
  Verdict verdict;
  TRY(in_turn([&] {
    std::unique_lock lock(mutex_);
    verdict.wait = throttle_.attempt(known_as, address, os::uptime());
    if (verdict.wait) return;
    lock.unlock();
    if (!hash) return void(crypto::hash_password(password));
    verdict.right = crypto::is_password_of(*hash, narrowed(password));
    lock.lock();
    if (verdict.right) throttle_.forgive(known_as, address);
  }));
  return verdict;
}

Result<std::string> Doorman::hash(const std::string& name, std::string_view password) {
  const std::string plain = narrowed(password);
  TRY(in_field("password", check_strength(name, plain)));
  Result<std::string> hashed;
  TRY(in_turn([&] { hashed = crypto::hash_password(plain); }));
  return hashed;
}

}  // namespace gpuyard::auth
