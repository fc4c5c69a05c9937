#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/stored_as.h"

namespace muzero {

/// What a tensor does, which decides how it starts and whether it is trained.
enum class Role : uint8_t {
  weight,
  bias,
  scale,
  running_mean,
  running_variance,
  target_statistics,
  buffer,  // of one of the user's modules
};

struct TensorInfo {
  std::string name;
  std::vector<int64_t> shape;
  Role role;
  int64_t offset;  // into Weights::parameters if trainable, and Weights::statistics if not
  float gain;      // multiplies a weight's initial values; 1 preserves the variance
  /// In a weight that reads a one-hot action, the last `action_channels` of every `channels` inputs
  /// are the action's.
  int channels = 1;
  int action_channels = 0;

  bool trainable() const {
    return role == Role::weight || role == Role::bias || role == Role::scale;
  }
  /// The weights of a dense or convolution layer that is not a head's output.
  bool is_hidden_matrix() const { return role == Role::weight && gain > 0; }
  int64_t size() const;
};

/// The prefix that a user module's tensors get in front of their PyTorch names.
inline std::string module_prefix(const std::string& function) { return function + ".module."; }

/// Where each named tensor lies in the two flat arrays.
struct WeightLayout {
  std::vector<TensorInfo> tensors;
  int64_t parameters = 0;
  int64_t statistics = 0;

  /// Returns the new tensor's offset.
  int64_t add(std::string name, std::vector<int64_t> shape, Role role, float gain = 1);
};

/// A model's trainable parameters and its running statistics, each as one flat array.
struct Weights {
  std::vector<float> parameters;
  std::vector<float> statistics;

  float* at(const TensorInfo& tensor) {
    return (tensor.trainable() ? parameters : statistics).data() + tensor.offset;
  }
  const float* at(const TensorInfo& tensor) const {
    return (tensor.trainable() ? parameters : statistics).data() + tensor.offset;
  }
  std::string sha256() const;
  bool fits(const WeightLayout& layout) const {
    return std::ssize(parameters) == layout.parameters &&
           std::ssize(statistics) == layout.statistics;
  }

  static constexpr auto columns() {
    return std::tuple{StoredAs{"parameters", &Weights::parameters},
                      StoredAs{"statistics", &Weights::statistics}};
  }
  template <class Archive>
  void transfer(Archive& archive) {
    archive(parameters, statistics);
  }
};

/// The weights that training starts from. The heads' output layers are zero, so the first searches
/// have no preferences.
Weights initial_weights(const WeightLayout& layout, uint64_t seed);

/// Randomises every tensor, including the statistics. It is for checks and benchmarks.
Weights random_weights(const WeightLayout& layout, uint64_t seed);

}  // namespace muzero
