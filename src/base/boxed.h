// An optional for what is large and mostly absent. Its value never changes, so copies share it.
#pragma once

#include <memory>
#include <optional>

namespace gpuyard {

template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(const std::optional<T>& value) : value_(value ? std::make_shared<T>(*value) : nullptr) {}

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  std::optional<T> unboxed() const { return value_ ? std::optional(*value_) : std::nullopt; }

  bool operator==(const Boxed& other) const {
    return value_ && other.value_ ? *value_ == *other.value_ : value_ == other.value_;
  }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace gpuyard
