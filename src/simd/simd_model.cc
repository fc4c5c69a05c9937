#include "simd/simd_model.h"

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
                       !spec.real_rules() || spec.representation.parameters() > 1 << 16),
        dynamics(spec.dynamics, kernels, cold),
        reward(spec.search_reward, kernels, cold),
        prediction(spec.search_prediction, kernels, cold) {}

  Program representation, dynamics, reward, prediction;
};

/// A state of one size for each of an evaluator's slots.
class SlotStates {
 public:
  SlotStates(size_t size, int slots, int most_gathered)
      : size_(size), states_(size * slots), gathered_(size * most_gathered) {}

  bool empty() const { return size_ == 0; }
  float* slot(size_t index) { return states_.data() + index * size_; }
  /// Those slots' states as consecutive rows, until the next call.
  const float* gather(std::span<const int> slots) {
    for (size_t i = 0; i < slots.size(); ++i)
      std::copy_n(slot(slots[i]), size_, gathered_.data() + i * size_);
    return gathered_.data();
  }
  void scatter(const float* rows, std::span<const int> slots) {
    // A search's new slots mostly follow each other, and one copy then does for many.
    for (size_t first = 0, end = 0; first < slots.size(); first = end) {
      for (++end; end < slots.size() && slots[end] == slots[end - 1] + 1;) ++end;
      std::copy(rows + first * size_, rows + end * size_, slot(slots[first]));
    }
  }

 private:
  size_t size_;
  FloatBuffer states_, gathered_;
};

class SimdEvaluator final : public Evaluator {
 public:
  SimdEvaluator(const ModelSpec& spec, const Programs& programs, int rows, int slots)
      : spec_(spec),
        programs_(programs),
        root_rows_(rows_at_once(spec.representation, rows)),
        leaf_rows_(rows_at_once(spec.dynamics, rows)),
        latents_(spec.latent().size(), slots, leaf_rows_),
        memories_(spec.memory_size(), slots, leaf_rows_),
        representation_(programs.representation, root_rows_),
        dynamics_(programs.dynamics, leaf_rows_),
        reward_(programs.reward, leaf_rows_),
        prediction_(programs.prediction, leaf_rows_) {}

  void initial(int rows, const float* inputs, Predictions& out) override {
    std::fill(memories_.slot(0), memories_.slot(rows), 0.0F);
    for (ptrdiff_t first = 0; first < rows; first += root_rows_) {
      const int count = std::min(root_rows_, rows - static_cast<int>(first));
      programs_.representation.run({count, inputs + first * spec_.input.size()}, representation_);
      std::copy_n(programs_.representation.output(representation_, 0),
                  count * spec_.latent().size(), latents_.slot(first));
    }
    for (int first = 0; first < rows; first += leaf_rows_) {
      predict(first, std::min(leaf_rows_, rows - first), latents_.slot(first), out);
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

  std::vector<float> latent(int index) override {
    return {latents_.slot(index), latents_.slot(index + 1)};
  }

 private:
  void step(std::span<const int> parents, std::span<const int> actions,
            std::span<const float> vectors, std::span<const int> children, Predictions& out) {
    const int rows = static_cast<int>(parents.size());
    for (int first = 0; first < rows; first += leaf_rows_) {
      const int count = std::min(leaf_rows_, rows - first);
      const std::span<const int> from = parents.subspan(first, count);
      const std::span<const int> to = children.subspan(first, count);
      programs_.dynamics.run(
          {count, latents_.gather(from), actions.empty() ? nullptr : &actions[first],
           vectors.data() + first * spec_.actions.dimensions},
          dynamics_);
      predict_transitions(first, from, to, out);
      const float* next = programs_.dynamics.output(dynamics_, ModelSpec::kLatent);
      predict(first, count, next, out);
      latents_.scatter(next, to);
    }
  }

  void predict_transitions(int first, std::span<const int> from, std::span<const int> to,
                           Predictions& out) {
    const Program& program = programs_.reward;
    const int count = static_cast<int>(from.size());
    program.run({.rows = count,
                 .values = programs_.dynamics.output(dynamics_, ModelSpec::kFeatures),
                 .second_operand = memories_.empty() ? nullptr : memories_.gather(from)},
                reward_);
    const float* rewards = program.output(reward_, ModelSpec::kReward);
    const float* discounts = program.output(reward_, ModelSpec::kDiscount);
    for (int i = 0; i < count; ++i) {
      out.reward[first + i] = rewards[i];
      out.discount[first + i] = discounts[i];
    }
    if (!memories_.empty()) memories_.scatter(program.output(reward_, ModelSpec::kMemory), to);
  }

  void predict(size_t first, int count, const float* latents, Predictions& out) {
    const Program& program = programs_.prediction;
    program.run({count, latents}, prediction_);
    std::copy_n(program.output(prediction_, ModelSpec::kPolicy), count * spec_.policy_width(),
                &out.logits[first * spec_.policy_width()]);
    std::copy_n(program.output(prediction_, ModelSpec::kValue), count, &out.value[first]);
  }

  const ModelSpec& spec_;
  const Programs& programs_;
  int root_rows_, leaf_rows_;
  SlotStates latents_, memories_;
  Program::Workspace representation_, dynamics_, reward_, prediction_;
};

class SimdModel final : public Model {
 public:
  SimdModel(const ModelSpec& spec, ThreadPool* pool, const Kernels& kernels)
      : spec_(spec), pool_(pool), programs_(spec, kernels, outgrows_cache(spec)) {}

  void load(const Weights& weights) override {
    for (Program* program : {&programs_.representation, &programs_.dynamics, &programs_.reward,
                             &programs_.prediction}) {
      program->load(weights, pool_);
    }
  }
  std::unique_ptr<Evaluator> evaluator(int rows, int slots) const override {
    return std::make_unique<SimdEvaluator>(spec_, programs_, rows, slots);
  }

 private:
  static bool outgrows_cache(const ModelSpec& spec) {
    constexpr int64_t kCachedFloats = 64 << 10;
    return Program::packed_size(spec.dynamics) + Program::packed_size(spec.prediction) >
           kCachedFloats;
  }

  const ModelSpec& spec_;
  ThreadPool* pool_;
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
