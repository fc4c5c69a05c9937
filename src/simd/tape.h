#pragma once

#include <map>

#include "simd/batch_norm.h"
#include "simd/buffer_pool.h"
#include "simd/operations.h"
#include "simd/stages.h"
#include "simd/trainable_graph.h"

namespace muzero {

/// What all of one thread's tapes work with.
struct TapeContext {
  const Kernels& kernels;
  const float* parameters;
  float* statistics;
  float* parameter_gradients;  // this thread's own
  int thread, threads;
  BufferPool buffers = {};
};

/// For each batch norm of one call, by node: every thread's sums.
using SharedSums = std::map<int, std::vector<ChannelSums>>;

/// One call of a graph in training, on one thread's rows. It keeps the nodes' values, and
/// differentiates through them. The work is added to stages once, and then run for each batch.
class Tape {
 public:
  enum class Mode : uint8_t {
    no_gradient,  // values are dropped as soon as they have been read
    gradient,
    /// The linear layers' own gradients wait for `add_parameter_gradients`, so that those of all
    /// the calls of a graph are taken together, while their sums are in cache.
    deferred_gradient,
  };

  Tape(const TrainableGraph& trainable, int rows, Mode mode, TapeContext& context,
       SharedSums& shared_sums);

  const Graph& graph() const { return graph_; }
  Mode mode() const { return mode_; }

  /// The rows must stay where they are until `finish`.
  void set_operand(int operand, const float* rows) { operands_[operand] = rows; }
  /// Returns a buffer to copy the operand into, as an alternative to `set_operand`.
  float* own_operand(int operand);
  void add_forward(Stages& stages);
  const float* value(int node) const { return values_[node]; }

  /// The caller fills this in for each output that has a gradient, before the backward pass.
  float* output_gradient(int node) { return gradient_of(node).sum; }
  void add_backward(Stages& stages);
  /// Adds a linear node's parameter gradients, over all of one thread's calls of one graph.
  static void add_parameter_gradients(std::span<Tape* const> tapes, int node);
  /// Null if no gradient reached the operand.
  const float* operand_gradient(int operand) const {
    return gradients_[operand_slots_[operand]].data();
  }

  /// Gives the buffers back.
  void finish();

 private:
  struct GradientSum {
    float* sum;
    bool started;  // if not, it holds nothing yet
  };

  size_t size_of(int slot) const;
  GradientSum gradient_of(int slot);
  /// The same, zeroed if nothing has been added to it yet.
  float* zeroed_gradient_of(int slot);
  float* new_value(int node);
  NodeRun run_of(int node);
  void forward_node(int node);
  void drop_inputs_of(int node);
  bool has_gradient(int node) const;
  void backward_linear(int node);
  void backward_operation(int node);
  void backward_batch_norm(int node);

  const TrainableGraph& trainable_;
  const Graph& graph_;
  int rows_;
  Mode mode_;
  TapeContext& context_;
  std::map<int, BatchNorm> batch_norms_;
  std::vector<const float*> operands_, values_;
  /// Slots number the nodes first, and then the operands. An input node that is a whole operand
  /// shares its slot with that operand.
  std::vector<int> operand_slots_;
  std::vector<FloatBuffer> own_values_, gradients_;  // by slot
  std::vector<FloatBuffer> saved_;                   // by node
};

}  // namespace muzero
