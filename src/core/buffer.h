#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace muzero {

/// An array aligned to a cache line and padded at its end, so that SIMD code may read whole vectors
/// past the last number.
template <class Number>
class Buffer {
 public:
  static constexpr size_t kSlack = 32;

  Buffer() = default;
  explicit Buffer(size_t size) { grow_to(size); }

  /// Makes room for `size` numbers. Growing zeroes the contents.
  Number* grow_to(size_t size) {
    if (size > size_) {
      data_.reset(
          static_cast<Number*>(::operator new((size + kSlack) * sizeof(Number), kAlignment)));
      std::fill_n(data_.get(), size + kSlack, Number());
      size_ = size;
    }
    return data_.get();
  }
  size_t size() const { return size_; }
  Number* data() { return data_.get(); }
  const Number* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(Number* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<Number, Free> data_;
  size_t size_ = 0;
};

using FloatBuffer = Buffer<float>;

}  // namespace muzero
