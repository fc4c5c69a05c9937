#include "simd/simd_model.h"

#include <cstring>
#include <utility>

#include "model/prefixes.h"
#include "simd/program.h"

namespace muzero {
namespace {

/// How many rows go through a graph together, for its activations to stay in cache.
int rows_at_once(const Graph& graph, int rows) {
  constexpr int kMostFloats = 1 << 20;
  constexpr int kMostRows = 96;
  int largest = 1;
  for (const Node& node : graph.nodes) largest = std::max(largest, node.shape.size());
  const int most = std::clamp(kMostFloats / largest, 1, kMostRows);
  const int pieces = (rows + most - 1) / most;
  return (rows + pieces - 1) / pieces;
}

struct Programs {
  Programs(const ModelSpec& spec, const Kernels& kernels, bool cold)
      : representation(spec.representation, kernels,
                       !spec.real_rules || spec.representation.parameters() > 1 << 16),
        dynamics(spec.dynamics, kernels, cold),
        reward(spec.reward, kernels, cold),
        prediction(spec.prediction, kernels, cold) {}

  Program representation, dynamics, reward, prediction;
};

class SimdEvaluator final : public Evaluator {
 public:
  SimdEvaluator(const ModelSpec& spec, const Kernels& kernels, const Programs& programs, int rows,
                int slots)
      : spec_(spec),
        kernels_(kernels),
        programs_(programs),
        latent_size_(spec.latent().size()),
        root_rows_(rows_at_once(spec.representation, rows)),
        leaf_rows_(rows_at_once(spec.dynamics, rows)),
        latents_(latent_size_ * slots),
        parents_(latent_size_ * leaf_rows_),
        memories_(static_cast<size_t>(spec.memory) * slots),
        prefixes_(spec.prefix_horizon, slots),
        representation_(programs.representation, root_rows_),
        dynamics_(programs.dynamics, leaf_rows_),
        reward_(programs.reward, leaf_rows_),
        prediction_(programs.prediction, leaf_rows_) {}

  void initial(int rows, const float* inputs, Predictions& out) override {
    prefixes_.plant(rows);
    for (ptrdiff_t first = 0; first < rows; first += root_rows_) {
      const int count = std::min(root_rows_, rows - static_cast<int>(first));
      programs_.representation.run({count, inputs + first * spec_.input.size()}, representation_);
      std::copy_n(programs_.representation.output(representation_, 0), count * latent_size_,
                  slot(first));
    }
    for (int first = 0; first < rows; first += leaf_rows_) {
      predict(first, std::min(leaf_rows_, rows - first), slot(first), out);
    }
  }

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override {
    step(parents, actions, {}, children, out);
  }

  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override {
    step(parents, {}, vectors, children, out);
  }

  std::vector<float> latent(int index) override { return {slot(index), slot(index + 1)}; }

 private:
  float* slot(size_t index) { return latents_.data() + index * latent_size_; }

  void step(std::span<const int> parents, std::span<const int> actions,
            std::span<const float> vectors, std::span<const int> children, Predictions& out) {
    const int rows = static_cast<int>(parents.size());
    for (int first = 0; first < rows; first += leaf_rows_) {
      const int count = std::min(leaf_rows_, rows - first);
      for (int i = 0; i < count; ++i)
        std::copy_n(slot(parents[first + i]), latent_size_, parents_.data() + i * latent_size_);
      programs_.dynamics.run({count, parents_.data(), actions.empty() ? nullptr : &actions[first],
                              vectors.data() + first * spec_.controls},
                             dynamics_);
      const float* next = programs_.dynamics.output(dynamics_, ModelSpec::kLatent);
      const float* features = programs_.dynamics.output(dynamics_, ModelSpec::kRewardInput);
      predict_edges(
          first, count,
          spec_.memory > 0 ? with_memory(parents.subspan(first, count), features) : features, out);
      if (spec_.memory > 0)
        remember(parents.subspan(first, count), &children[first], &out.reward[first]);
      predict(first, count, next, out);
      for (int i = 0; i < count; ++i)
        std::copy_n(next + i * latent_size_, latent_size_, slot(children[first + i]));
    }
  }

  const float* with_memory(std::span<const int> parents, const float* features) {
    const size_t size = spec_.reward.input_size - spec_.memory;
    float* row = reward_input_.grow_to(static_cast<size_t>(leaf_rows_) * spec_.reward.input_size);
    for (const size_t parent : parents) {
      row = std::copy_n(std::exchange(features, features + size), size, row);
      row = prefixes_.starts_afresh(parent)
                ? std::fill_n(row, spec_.memory, 0.0F)
                : std::copy_n(&memories_[parent * spec_.memory], spec_.memory, row);
    }
    return reward_input_.data();
  }

  void remember(std::span<const int> parents, const int* children, float* rewards) {
    const size_t size = spec_.memory;
    for (size_t i = 0; i < parents.size(); ++i) {
      std::copy_n(programs_.reward.output(reward_, ModelSpec::kMemory) + i * size, size,
                  &memories_[children[i] * size]);
      rewards[i] = prefixes_.reward(parents[i], children[i], rewards[i]);
    }
  }

  void predict_edges(int first, int count, const float* features, Predictions& out) {
    programs_.reward.run({count, features}, reward_);
    decode(spec_.reward_support, count, programs_.reward.output(reward_, ModelSpec::kReward),
           &out.reward[first]);
    std::fill_n(&out.discount[first], count, spec_.discount);
    if (spec_.predicts_turn) {
      const float* turn = programs_.reward.output(reward_, ModelSpec::kTurn);
      for (int i = 0; i < count; ++i, turn += 2) {
        if (turn[0] > turn[1]) out.discount[first + i] = -spec_.discount;
      }
    }
    if (!spec_.predicts_end) return;
    const float* end = programs_.reward.output(reward_, spec_.end_output());
    for (int i = 0; i < count; ++i, end += 2)
      out.discount[first + i] /= 1 + std::exp(end[1] - end[0]);
  }

  void predict(size_t first, int count, const float* latents, Predictions& out) {
    programs_.prediction.run({count, latents}, prediction_);
    std::copy_n(programs_.prediction.output(prediction_, ModelSpec::kPolicy),
                count * spec_.policy_width(), &out.logits[first * spec_.policy_width()]);
    decode(spec_.value_support, count, programs_.prediction.output(prediction_, ModelSpec::kValue),
           &out.value[first]);
  }

  void decode(const Support& support, int count, const float* head, float* numbers) const {
    if (support.scalar()) {
      std::copy_n(head, count, numbers);
      return;
    }
    kernels_.mean_bin(count, support.bins, head, numbers);
    support.decode({numbers, static_cast<size_t>(count)});
  }

  const ModelSpec& spec_;
  const Kernels& kernels_;
  const Programs& programs_;
  size_t latent_size_;
  int root_rows_, leaf_rows_;
  FloatBuffer latents_, parents_, reward_input_;
  std::vector<float> memories_;
  Prefixes prefixes_;
  Program::Workspace representation_, dynamics_, reward_, prediction_;
};

class SimdModel final : public Model {
 public:
  SimdModel(const ModelSpec& spec, ThreadPool* pool, const Kernels& kernels)
      : spec_(spec),
        pool_(pool),
        kernels_(kernels),
        programs_(spec, kernels, outgrows_cache(spec)) {}

  void load(const Weights& weights) override {
    for (Program* program : {&programs_.representation, &programs_.dynamics, &programs_.reward,
                             &programs_.prediction}) {
      program->load(weights, pool_);
    }
  }
  std::unique_ptr<Evaluator> evaluator(int rows, int slots) const override {
    return std::make_unique<SimdEvaluator>(spec_, kernels_, programs_, rows, slots);
  }

 private:
  static bool outgrows_cache(const ModelSpec& spec) {
    constexpr int64_t kCachedFloats = 64 << 10;
    return Program::packed_size(spec.dynamics) + Program::packed_size(spec.prediction) >
           kCachedFloats;
  }

  const ModelSpec& spec_;
  ThreadPool* pool_;
  const Kernels& kernels_;
  Programs programs_;
};

}  // namespace

std::unique_ptr<Model> make_simd_model(const ModelSpec& spec, ThreadPool* pool,
                                       const Kernels& kernels) {
  return std::make_unique<SimdModel>(spec, pool, kernels);
}

double simd_model_bytes(const ModelSpec& spec) {
  int64_t floats = 0;
  for (const Graph* graph : spec.graphs()) floats += Program::packed_size(*graph);
  return sizeof(float) * static_cast<double>(floats);
}

}  // namespace muzero
