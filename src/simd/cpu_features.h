#pragma once

namespace muzero {

/// What an x86 processor has beyond the instruction sets that Highway dispatches on.
struct CpuFeatures {
  bool avx512_vnni = false;
  bool avx_vnni = false;
  /// It came with Zen 3, as did a second unit for integer products.
  bool vector_aes = false;
};

/// All are false on other processors.
const CpuFeatures& cpu_features();

}  // namespace muzero
