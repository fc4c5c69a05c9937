#pragma once

namespace muzero {

/// What an x86 processor has beyond the instruction sets that Highway dispatches on.
struct CpuFeatures {
  bool avx512_vnni = false;
  bool avx_vnni = false;
  /// This serves to detect Zen 3 and later, which have a second unit for integer multiplication.
  bool vector_aes = false;
};

/// All are false on other processors.
const CpuFeatures& cpu_features();

}  // namespace muzero
