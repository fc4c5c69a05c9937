#pragma once

#include <span>

#include "simd/kernels.h"

namespace muzero {

/// Each parameter has an entry for every draw, or one for all.
struct TruncatedNormals {
  std::span<const double> mean, scale, low, high;
};

/// A draw depends on its parameters and its key alone. Without `keys`, they follow from `seed` and
/// the draw's place.
void draw_truncated_normals(const TruncatedNormals& given, std::span<const uint64_t> keys,
                            uint64_t seed, std::span<double> draws,
                            const Kernels& kernels = default_kernels());

}  // namespace muzero
