#include "simd/kernels.h"

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numbers>
#include <span>

#include "core/buffer.h"
#include "core/text.h"
#include "model/graph.h"
#include "muzero/error.h"
#include "simd/cpu_features.h"

// One target for each vector width that matters. SVE's vectors cannot be array elements.
#define HWY_DISABLED_TARGETS                                                                       \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | \
   HWY_NEON_BF16 | HWY_RVV)

// Highway compiles the rest of this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// After foreach_target.h, as every per-target header must be.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace muzero::HWY_NAMESPACE {
namespace {

// clang-format off
#include "simd/vector-inl.h"
#include "simd/rows-inl.h"
#include "simd/layer_norm-inl.h"
#include "simd/softmax-inl.h"
#include "simd/channels-inl.h"
#include "simd/gemm-inl.h"
#include "simd/int16-inl.h"
#include "simd/sparse-inl.h"
#include "simd/winograd-inl.h"
#include "simd/truncated_normal-inl.h"
// clang-format on

bool is_turned_off(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "0";
}

}  // namespace

const Kernels* kernel_table() {
  static const Kernels table{.name = hwy::TargetName(HWY_TARGET),
                             .panel = kPanel,
                             .has_fast_int16 = has_fast_int16(),
                             .skips_zeros = !is_turned_off("MUZERO_SKIP_ZEROS"),
                             .gemm = multiply<Float32Arithmetic>,
                             .sparse_gemm = sparse_gemm,
                             .dot_products = dot_products,
                             .int16_gemm = best_int16_gemm(),
                             .round_rows = round_rows,
                             .round_columns = round_columns,
                             .transpose = transpose,
                             .copy_rows = copy_rows,
                             .count_nonzeros = count_nonzeros,
                             .sparse_convolution = sparse_convolution,
                             .sparse_convolution_gradient = sparse_convolution_gradient,
                             .to_tiles = to_tiles,
                             .from_tiles = from_tiles,
                             .activate = activate,
                             .activation_gradient = activation_gradient,
                             .layer_norm = layer_norm,
                             .layer_norm_gradient = layer_norm_gradient,
                             .add_channel_sums = add_channel_sums,
                             .scale_channels = scale_channels,
                             .batch_norm_gradient = batch_norm_gradient,
                             .rescale = rescale,
                             .softmax = softmax,
                             .softmax_mean = softmax_mean,
                             .squared_distances = squared_distances,
                             .add_scaled = add_scaled,
                             .add_rows = add_rows,
                             .sum_of_squares = sum_of_squares,
                             .optimize = optimize,
                             .are_valid_normals = are_valid_normals,
                             .try_truncated_normal = try_truncated_normal,
                             .run_peak_flops = run_peak_flops};
  return &table;
}

}  // namespace muzero::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace muzero {

const std::vector<const Kernels*>& supported_kernels() {
  static const std::vector<const Kernels*> all = [] {
    // Highway numbers better targets lower.
    std::map<int64_t, const Kernels* (*)()> compiled;
#define MUZERO_ADD_TARGET(target, space) compiled.emplace(target, &space::kernel_table);
    HWY_VISIT_TARGETS(MUZERO_ADD_TARGET)
    std::vector<const Kernels*> supported;
    for (const auto& [target, table] : compiled) {
      if ((hwy::SupportedTargets() & target) != 0) supported.push_back(table());
    }
    return supported;
  }();
  return all;
}

const Kernels& default_kernels() {
  const char* wanted = std::getenv("MUZERO_SIMD");
  if (wanted == nullptr || *wanted == 0) return *supported_kernels().front();
  std::vector<std::string> names;
  for (const Kernels* kernels : supported_kernels()) {
    if (names.emplace_back(kernels->name) == wanted) return *kernels;
  }
  throw InputError(
      fmt::format("MUZERO_SIMD is '{}', and this processor has {}", wanted, join(names)));
}

const Kernels& in_int16(const Kernels& kernels) {
  static const std::map<std::string_view, Kernels> by_name = [] {
    std::map<std::string_view, Kernels> tables;
    for (const Kernels* table : supported_kernels())
      tables.emplace(table->name, *table).first->second.uses_int16 = true;
    return tables;
  }();
  return by_name.at(kernels.name);
}

}  // namespace muzero
#endif
