#pragma once

#include <map>
#include <utility>

#include "core/buffer.h"

namespace muzero {

/// Recycles one thread's buffers, so that memory is reused while it is still in cache. A buffer is
/// not cleared between uses.
class BufferPool {
 public:
  FloatBuffer take(size_t size) {
    const auto found = free_.lower_bound(size);
    // A much larger buffer is left for a large request, which would otherwise allocate another.
    if (found == free_.end() || found->first > 2 * size) return FloatBuffer(size);
    return std::move(free_.extract(found).mapped());
  }

  /// Leaves `buffer` empty.
  void give_back(FloatBuffer& buffer) {
    const size_t size = buffer.size();
    if (size > 0) free_.emplace_hint(free_.lower_bound(size), size, std::exchange(buffer, {}));
  }

 private:
  std::multimap<size_t, FloatBuffer> free_;  // by size; among equals, the latest first
};

}  // namespace muzero
