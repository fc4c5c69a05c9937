#pragma once

#include <span>

#include "simd/kernels.h"

namespace muzero {

/// Each parameter has an entry for every draw, or one for all.
struct TruncatedNormals {
  std::span<const double> mean, scale, low, high;
};

/// Fills `draws` with samples of truncated normals. A draw depends only on its parameters and its
/// random key. If `keys` is empty, each key follows from `seed` and the draw's index.
void draw_truncated_normals(const TruncatedNormals& given, std::span<const uint64_t> keys,
                            uint64_t seed, std::span<double> draws,
                            const Kernels& kernels = default_kernels());

}  // namespace muzero
