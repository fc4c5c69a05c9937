#pragma once

#include <deque>

#include "model/learner.h"
#include "simd/tape.h"

namespace muzero {

/// What the threads that run one Unroll share.
struct SharedUnroll {
  SharedUnroll(const Unroll& unroll, const Kernels& kernels, const float* parameters);

  const Unroll& unroll;
  std::map<const Graph*, TrainableGraph> graphs;
  std::vector<SharedSums> batch_norm_sums;  // by call
};

/// Runs an Unroll forward and backward over one thread's rows of a batch.
class UnrollRunner {
 public:
  UnrollRunner(SharedUnroll& shared, TapeContext context, int first_row, int rows);
  UnrollRunner(const UnrollRunner&) = delete;
  UnrollRunner& operator=(const UnrollRunner&) = delete;

  /// Both must last until the stages have run. `root_values` is the whole batch's.
  void begin(const Batch& batch, std::span<float> root_values);
  /// Running these stages adds to the context's parameter gradients.
  const Stages& stages() const { return stages_; }
  /// The value of each of the unroll's loss terms, over this thread's rows.
  const std::vector<double>& losses() const { return losses_; }

 private:
  /// Where a block was passed to a later call, which has a gradient for it.
  struct Reader {
    int call, operand, step;
    float scale;
  };
  /// By a call's output node, and then by step.
  using Readers = std::map<int, std::vector<std::vector<Reader>>>;

  size_t size_of(const Block& block) const;
  const float* rows_of(const Block& block) const;
  void find_readers();
  void pass_arguments(int call);
  void start_gradients_from_losses();
  void gather_gradient(int call, int node);
  void add_deferred_gradients();

  const Unroll& unroll_;
  TapeContext context_;
  int first_row_, rows_;
  std::deque<Tape> tapes_;        // by call
  std::vector<Readers> readers_;  // by call
  Stages stages_;
  const Batch* batch_ = nullptr;
  std::span<float> root_values_;
  std::vector<double> losses_;
};

}  // namespace muzero
