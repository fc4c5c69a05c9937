#include "simd/simd_learner.h"

#include <numeric>

#include "core/trace.h"
#include "simd/muon.h"
#include "simd/unroll_runner.h"

namespace muzero {
namespace {

constexpr int64_t kParametersPerTask = 32 << 10;

/// How many threads share a batch. Each must clear and sum its own copy of the gradients, so a
/// thread needs several rows unless each row is expensive.
int threads_for(const Unroll& unroll, int rows, int available) {
  constexpr int kFewestLightRows = 12;
  constexpr double kHeavyRowFlops = 5e8;
  const int fewest = unroll.flops() < kHeavyRowFlops ? kFewestLightRows : 1;
  return std::clamp(rows / fewest, 1, available);
}

class SimdLearner final : public Learner {
 public:
  SimdLearner(const ModelSpec& spec, const OptimizerSettings& optimizer, int rows, int moves,
              ThreadPool& pool, const Kernels& kernels)
      : optimizer_(optimizer),
        pool_(pool),
        kernels_(kernels),
        parameter_count_(spec.layout.parameters),
        parameters_(parameter_count_),
        first_moment_(parameter_count_),
        second_moment_(parameter_count_),
        statistics_(spec.layout.statistics),
        unroll_(spec, moves),
        shared_(unroll_, kernels, parameters_.data()),
        squares_((parameter_count_ + kParametersPerTask - 1) / kParametersPerTask) {
    const int threads = threads_for(unroll_, rows, pool.size());
    for (int i = 0; i < threads; ++i) {
      float* gradients = gradients_.emplace_back(parameter_count_).data();
      const int first_row = rows * i / threads;
      runners_.emplace_back(
          shared_,
          TapeContext{kernels, parameters_.data(), statistics_.data(), gradients, i, threads},
          first_row, rows * (i + 1) / threads - first_row);
    }
    for (auto& [graph, trainable] : shared_.graphs) {
      for (size_t node = 0; node < graph->nodes.size(); ++node) {
        if (std::optional<TrainableLinear>& layer = trainable.linear[node])
          linear_layers_.emplace(graph->nodes[node].weight, &*layer);
      }
    }
    for (const TensorInfo& tensor : spec.layout.tensors) {
      if (tensor.trainable()) tensors_.push_back(&tensor);
    }
    std::ranges::stable_sort(tensors_, std::greater(), &TensorInfo::size);
  }

  Losses compute_gradients(const Batch& batch, std::span<float> root_values) override {
    for (UnrollRunner& runner : runners_) runner.begin(batch, root_values);
    for (size_t stage = 0; stage < runners_[0].stages().size(); ++stage) {
      pool_.for_each(static_cast<int>(runners_.size()), [&](int i) {
        const PhaseScope scope(Phase::update);
        if (stage == 0) std::fill_n(gradients_[i].data(), parameter_count_, 0.0F);
        runners_[i].stages().run(stage);
      });
    }
    over_parameters([&](int64_t begin, size_t count) {
      for (size_t i = 1; i < gradients_.size(); ++i)
        kernels_.add_rows(1, count, gradients_[i].data() + begin, total_gradients() + begin);
      record_sum_of_squares(begin, count);
    });
    Losses losses;
    for (const UnrollRunner& runner : runners_) {
      for (size_t term = 0; term < unroll_.losses.size(); ++term)
        losses[unroll_.losses[term].name] += runner.losses()[term];
    }
    return losses;
  }

  std::vector<float> gradients() const override { return copy_of(gradients_[0]); }

  void set_gradients(std::span<const float> gradients) override {
    std::ranges::copy(gradients, total_gradients());
    over_parameters([&](int64_t begin, size_t count) { record_sum_of_squares(begin, count); });
  }

  double apply_gradients(double learning_rate) override {
    const double norm = std::sqrt(std::accumulate(squares_.begin(), squares_.end(), 0.0));
    if (!std::isfinite(norm)) return norm;
    const OptimizerStep step = optimizer_.step(++steps_, learning_rate, norm);
    change_and_repack([&](const TensorInfo& tensor) { optimize(step, tensor); });
    return norm;
  }

  Weights weights() const override { return {copy_of(parameters_), statistics_}; }

  std::vector<float> statistics() const override { return statistics_; }

  void set_statistics(std::span<const float> statistics) override {
    std::ranges::copy(statistics, statistics_.begin());
  }

  LearnerState state() const override {
    return {weights(), copy_of(first_moment_), copy_of(second_moment_), steps_};
  }

  void restore(const LearnerState& state) override {
    std::ranges::copy(state.weights.parameters, parameters_.data());
    std::ranges::copy(state.first_moment, first_moment_.data());
    std::ranges::copy(state.second_moment, second_moment_.data());
    set_statistics(state.weights.statistics);
    steps_ = state.steps;
    change_and_repack([](const TensorInfo& /*unchanged*/) {});
  }

 private:
  float* total_gradients() { return gradients_[0].data(); }
  std::vector<float> copy_of(const FloatBuffer& buffer) const {
    return {buffer.data(), buffer.data() + parameter_count_};
  }

  template <class Task>
  void over_parameters(const Task& task) {
    pool_.for_ranges(parameter_count_, kParametersPerTask, [&](int64_t begin, int64_t end) {
      const PhaseScope scope(Phase::update);
      task(begin, end - begin);
    });
  }

  void optimize(const OptimizerStep& step, const TensorInfo& tensor) {
    const float* gradients = total_gradients() + tensor.offset;
    float* weights = parameters_.data() + tensor.offset;
    float* momentum = first_moment_.data() + tensor.offset;
    if (step.muon_rate > 0 && tensor.is_hidden_matrix()) {
      const auto rows = static_cast<int>(tensor.shape[0]);
      muon_step(kernels_, step,
                {rows, static_cast<int>(tensor.size() / rows), gradients, weights, momentum});
    } else {
      kernels_.optimize(step, tensor.size(), gradients, weights, momentum,
                        second_moment_.data() + tensor.offset);
    }
  }

  void record_sum_of_squares(int64_t begin, size_t count) {
    squares_[begin / kParametersPerTask] =
        kernels_.sum_of_squares(count, total_gradients() + begin);
  }

  /// Each tensor is packed by the thread that has just changed it, while it is in cache.
  template <class Change>
  void change_and_repack(const Change& change) {
    pool_.for_each(static_cast<int>(tensors_.size()), [&](int i) {
      const PhaseScope scope(Phase::update);
      change(*tensors_[i]);
      const auto [first, end] = linear_layers_.equal_range(tensors_[i]->offset);
      for (auto layer = first; layer != end; ++layer) layer->second->repack();
    });
  }

  OptimizerSettings optimizer_;
  ThreadPool& pool_;
  const Kernels& kernels_;
  int64_t parameter_count_;
  int64_t steps_ = 0;
  FloatBuffer parameters_, first_moment_, second_moment_;
  std::vector<float> statistics_;
  Unroll unroll_;
  SharedUnroll shared_;
  std::multimap<int64_t, TrainableLinear*> linear_layers_;  // by where their weights start
  std::vector<const TensorInfo*> tensors_;                  // the trainable ones, largest first
  std::vector<FloatBuffer> gradients_;  // by thread; the first becomes the sum of all
  std::deque<UnrollRunner> runners_;    // by thread
  std::vector<float> squares_;          // of the gradients, for each task's parameters
};

}  // namespace

std::unique_ptr<Learner> make_simd_learner(const ModelSpec& spec,
                                           const OptimizerSettings& optimizer, int rows, int moves,
                                           ThreadPool& pool, const Kernels& kernels) {
  return std::make_unique<SimdLearner>(spec, optimizer, rows, moves, pool, kernels);
}

}  // namespace muzero
