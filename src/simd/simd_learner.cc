#include "simd/simd_learner.h"

#include <numeric>

#include "core/trace.h"
#include "simd/unroll.h"

namespace muzero {
namespace {

constexpr int64_t kParametersPerTask = 32 << 10;

class SimdLearner final : public Learner {
 public:
  SimdLearner(const ModelSpec& spec, const OptimizerSettings& optimizer, int rows, int steps,
              ThreadPool& pool, const Kernels& kernels)
      : optimizer_(optimizer),
        pool_(pool),
        kernels_(kernels),
        size_(spec.layout.parameters),
        parameters_(size_),
        first_moment_(size_),
        second_moment_(size_),
        packed_(spec, kernels, parameters_.data()),
        squares_((size_ + kParametersPerTask - 1) / kParametersPerTask) {
    constexpr int kFewestRows = 12;
    const int count = std::clamp(rows / kFewestRows, 1, pool.size());
    for (int i = 0; i < count; ++i) {
      const int first = rows * i / count;
      shares_.push_back({first,
                         Unroll(spec, kernels, packed_, rows * (i + 1) / count - first, steps),
                         FloatBuffer(size_)});
    }
    const std::array tapes{&packed_.representation, &packed_.dynamics, &packed_.reward,
                           &packed_.prediction};
    for (size_t g = 0; g < tapes.size(); ++g) {
      const std::vector<Node>& nodes = spec.graphs()[g]->nodes;
      for (int i = 0; i < std::ssize(nodes); ++i) {
        if (nodes[i].is_linear()) matrices_.emplace_back(tapes[g], i);
      }
    }
  }

  Losses compute_gradients(const Batch& batch, std::span<float> root_values) override {
    pool_.for_each(static_cast<int>(shares_.size()), [&](int i) {
      const TraceScope scope(Phase::update);
      Share& share = shares_[i];
      std::fill_n(share.gradients.data(), size_, 0.0F);
      share.losses = share.unroll.run(batch, share.first_row, root_values, share.gradients.data());
    });
    over_parameters([&](int64_t begin, size_t count) {
      for (size_t i = 1; i < shares_.size(); ++i) {
        kernels_.add_rows(1, count, shares_[i].gradients.data() + begin, summed() + begin);
      }
      measure(begin, count);
    });
    Losses losses;
    for (const Share& share : shares_) losses += share.losses;
    return losses;
  }

  std::vector<float> gradients() const override { return copy_of(shares_[0].gradients); }

  void set_gradients(std::span<const float> gradients) override {
    std::ranges::copy(gradients, summed());
    over_parameters([&](int64_t begin, size_t count) { measure(begin, count); });
  }

  double apply_gradients(double learning_rate) override {
    const double norm = std::sqrt(std::accumulate(squares_.begin(), squares_.end(), 0.0));
    if (!std::isfinite(norm)) return norm;
    const OptimizerStep step = next_step(learning_rate, norm);
    over_parameters([&](int64_t begin, size_t count) {
      kernels_.optimize(step, count, summed() + begin, parameters_.data() + begin,
                        first_moment_.data() + begin, second_moment_.data() + begin);
    });
    repack();
    return norm;
  }

  Weights weights() const override { return {copy_of(parameters_), {}}; }

  LearnerState state() const override {
    return {weights(), copy_of(first_moment_), copy_of(second_moment_), steps_};
  }

  void restore(const LearnerState& state) override {
    std::ranges::copy(state.weights.parameters, parameters_.data());
    std::ranges::copy(state.first_moment, first_moment_.data());
    std::ranges::copy(state.second_moment, second_moment_.data());
    steps_ = state.steps;
    repack();
  }

 private:
  /// One thread's rows of the batch. The first one's gradients become the sum of all.
  struct Share {
    int first_row;
    Unroll unroll;
    FloatBuffer gradients;
    Losses losses = {};
  };

  float* summed() { return shares_[0].gradients.data(); }
  std::vector<float> copy_of(const FloatBuffer& buffer) const {
    return {buffer.data(), buffer.data() + size_};
  }

  template <class Task>
  void over_parameters(const Task& task) {
    pool_.for_ranges(size_, kParametersPerTask, [&](int64_t begin, int64_t end) {
      const TraceScope scope(Phase::update);
      task(begin, end - begin);
    });
  }

  void measure(int64_t begin, size_t count) {
    squares_[begin / kParametersPerTask] = kernels_.sum_of_squares(count, summed() + begin);
  }

  void repack() {
    pool_.for_each(static_cast<int>(matrices_.size()), [&](int i) {
      const TraceScope scope(Phase::update);
      matrices_[i].first->refresh(matrices_[i].second);
    });
  }

  OptimizerStep next_step(double rate, double norm) {
    const auto steps = static_cast<double>(++steps_);
    const bool adam = optimizer_.name != OptimizerKind::sgd;
    const bool decoupled = optimizer_.name == OptimizerKind::adamw;
    const auto single = [](double number) { return static_cast<float>(number); };
    return {.adam = adam,
            .gradient_factor = single(optimizer_.clip_factor(norm)),
            .penalty = single(decoupled ? 0 : optimizer_.weight_decay),
            .shrink = single(decoupled ? 1 - rate * optimizer_.weight_decay : 1),
            .rate = single(adam ? rate / (1 - std::pow(optimizer_.momentum, steps)) : rate),
            .beta1 = single(optimizer_.momentum),
            .beta2 = single(optimizer_.beta2),
            .second_correction = single(1 / std::sqrt(1 - std::pow(optimizer_.beta2, steps))),
            .epsilon = single(kAdamEpsilon)};
  }

  OptimizerSettings optimizer_;
  ThreadPool& pool_;
  const Kernels& kernels_;
  int64_t size_;
  int64_t steps_ = 0;
  FloatBuffer parameters_, first_moment_, second_moment_;
  UnrollWeights packed_;
  std::vector<std::pair<TapeWeights*, int>> matrices_;
  std::vector<Share> shares_;
  std::vector<float> squares_;  // of the gradients, for each task's parameters
};

}  // namespace

bool simd_learner_supports(const ModelSpec& spec) {
  return spec.memory == 0 && spec.projector.nodes.empty() && !spec.learns_codes() &&
         std::ranges::all_of(spec.graphs(),
                             [](const Graph* graph) { return Tape::supports(*graph); });
}

std::unique_ptr<Learner> make_simd_learner(const ModelSpec& spec,
                                           const OptimizerSettings& optimizer, int rows,
                                           int unroll_steps, ThreadPool& pool,
                                           const Kernels& kernels) {
  return std::make_unique<SimdLearner>(spec, optimizer, rows, spec.steps_for(unroll_steps), pool,
                                       kernels);
}

}  // namespace muzero
