#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "core/system.h"

namespace muzero {

class UserModules;

enum class Backend : uint8_t { automatic, simd, torch };
enum class Precision : uint8_t { automatic, float32, int16, bfloat16 };

inline const char* name_of(Precision precision) {
  return std::array{"auto", "float32", "int16", "bfloat16"}[static_cast<size_t>(precision)];
}

inline constexpr int kMaxEvaluatorsOnCard = 4;

/// Where and with what a model is run. config/fields.cc documents every setting.
struct ComputeSettings {
  int threads = 0;
  std::string device = "cpu";
  Precision precision = Precision::automatic;
  Backend acting = Backend::automatic;
  Backend learning = Backend::automatic;
  bool cuda_graph = false;
  bool learner_cuda_graph = false;
  /// The user's PyTorch modules, for layers of the type "module". This is never stored.
  std::shared_ptr<UserModules> modules = nullptr;

  int thread_count() const { return threads > 0 ? threads : usable_cores(); }
  bool on_cpu() const { return device == "cpu"; }
  bool acts_with_torch() const { return means_torch(acting); }
  bool learns_with_torch() const { return means_torch(learning); }
  bool uses_torch() const { return acts_with_torch() || learns_with_torch(); }
  /// PyTorch on the CPU has its own threads, which run while the engine's threads wait.
  bool actors_have_own_threads() const { return on_cpu() && acts_with_torch(); }
  bool has_own_threads() const { return on_cpu() && uses_torch(); }
  /// How many threads may run the acting network at once. A card's evaluators share Python's GIL,
  /// so more than a few would only make the batches smaller.
  int acting_threads() const {
    if (actors_have_own_threads()) return 1;
    return acts_with_torch() ? std::min(thread_count(), kMaxEvaluatorsOnCard) : thread_count();
  }
  /// PyTorch is needed to check that a GPU exists, even if both back ends are SIMD.
  bool needs_torch() const { return uses_torch() || !on_cpu(); }

 private:
  bool means_torch(Backend backend) const {
    if (modules) return true;
    if (backend != Backend::automatic) return backend == Backend::torch;
    return !on_cpu() || precision == Precision::bfloat16;
  }
};

}  // namespace muzero
