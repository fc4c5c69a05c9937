#include "simd/cpu_features.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace muzero {

const CpuFeatures& cpu_features() {
  static const CpuFeatures features = [] {
    CpuFeatures found;
#ifdef __x86_64__
    constexpr unsigned kExtendedFeatures = 7;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (__get_cpuid_count(kExtendedFeatures, 0, &eax, &ebx, &ecx, &edx) == 0) return found;
    found.avx512_vnni = (ecx & bit_AVX512VNNI) != 0;
    found.vector_aes = (ecx & bit_VAES) != 0;
    const unsigned last_subleaf = eax;
    if (last_subleaf >= 1 && __get_cpuid_count(kExtendedFeatures, 1, &eax, &ebx, &ecx, &edx) != 0)
      found.avx_vnni = (eax & bit_AVXVNNI) != 0;
#endif
    return found;
  }();
  return features;
}

}  // namespace muzero
