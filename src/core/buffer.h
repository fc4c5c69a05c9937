#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace muzero {

/// Floats aligned to a cache line, with slack behind them, so that SIMD code may read whole
/// vectors past the end.
class FloatBuffer {
 public:
  static constexpr size_t kSlack = 32;

  FloatBuffer() = default;
  explicit FloatBuffer(size_t size) { grow_to(size); }

  /// Makes room for `size` floats. Growing zeroes the contents.
  float* grow_to(size_t size) {
    if (size > size_) {
      data_.reset(static_cast<float*>(::operator new((size + kSlack) * sizeof(float), kAlignment)));
      std::fill_n(data_.get(), size + kSlack, 0.0F);
      size_ = size;
    }
    return data_.get();
  }
  size_t size() const { return size_; }
  float* data() { return data_.get(); }
  const float* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(float* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<float, Free> data_;
  size_t size_ = 0;
};

}  // namespace muzero
