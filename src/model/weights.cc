#include "model/weights.h"

#include <algorithm>
#include <cmath>

#include "core/bytes.h"
#include "core/codec.h"
#include "core/random.h"
#include "model/adaptive_support.h"

namespace muzero {
namespace {

Weights draw_weights(const WeightLayout& layout, uint64_t seed, bool randomize_all) {
  Weights weights{std::vector<float>(layout.parameters), std::vector<float>(layout.statistics)};
  uint64_t index = 0;
  for (const TensorInfo& tensor : layout.tensors) {
    const bool multiplies = tensor.role == Role::scale || tensor.role == Role::running_variance;
    const double centre = multiplies ? 1 : 0;
    double spread = 0;
    if (randomize_all) spread = multiplies ? 0.3 : 0.1;
    if (tensor.role == Role::weight) {
      const double fan_in =
          static_cast<double>(tensor.size()) / static_cast<double>(tensor.shape[0]);
      spread = (randomize_all && tensor.gain == 0 ? 1 : tensor.gain) * std::sqrt(3 / fan_in);
    }
    Random random(seed, Stream::weights, index++);
    std::generate_n(weights.at(tensor), tensor.size(),
                    [&] { return static_cast<float>(centre + random.uniform(-spread, spread)); });
    if (randomize_all && tensor.role == Role::target_statistics)
      TargetStatistics{.centre = 1, .deviation = 2, .least = -6, .greatest = 9}.write(
          weights.at(tensor));
    if (randomize_all || tensor.action_channels == 0) continue;
    // Only one action input is ever nonzero. Its weights start out with as much effect as the whole
    // state, or else the model would spend thousands of updates learning to notice it.
    const float boost = std::sqrt(static_cast<float>(tensor.channels));
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (i % tensor.channels >= tensor.channels - tensor.action_channels)
        weights.at(tensor)[i] *= boost;
    }
  }
  return weights;
}

}  // namespace

int64_t TensorInfo::size() const {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

int64_t WeightLayout::add(std::string name, std::vector<int64_t> shape, Role role, float gain) {
  TensorInfo& tensor =
      tensors.emplace_back(TensorInfo{std::move(name), std::move(shape), role, 0, gain});
  int64_t& used = tensor.trainable() ? parameters : statistics;
  tensor.offset = used;
  used += tensor.size();
  return tensor.offset;
}

std::string Weights::sha256() const {
  return muzero::sha256({bytes_of(parameters), bytes_of(statistics)});
}

Weights initial_weights(const WeightLayout& layout, uint64_t seed) {
  return draw_weights(layout, seed, false);
}

Weights random_weights(const WeightLayout& layout, uint64_t seed) {
  return draw_weights(layout, seed, true);
}

}  // namespace muzero
