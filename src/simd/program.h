#pragma once

#include "core/timeline.h"
#include "model/weights.h"
#include "simd/linear_layer.h"
#include "simd/operations.h"

namespace muzero {

/// What a graph is run on. Its first operand is `values`.
struct GraphInput {
  int rows;
  const float* values;
  const int* actions = nullptr;  // discrete ones, in place of a second operand
  const float* second_operand = nullptr;
};

/// A graph compiled for inference: batch norms folded, the action, residual sums and activations
/// fused into the layers before them, and buffers reused. The graph must outlive it.
class Program {
 public:
  /// One thread's activations.
  class Workspace {
   public:
    Workspace(const Program& program, int rows);

   private:
    friend Program;
    std::vector<FloatBuffer> buffers_;
    std::vector<const float*> values_;  // by node
    std::vector<float> actions_;        // as an operand
  };

  /// `cold` says that the weights will leave the cache between runs.
  Program(const Graph& graph, const Kernels& kernels, bool cold);

  static int64_t packed_size(const Graph& graph);

  void load(const Weights& weights, ThreadPool* pool = nullptr);
  /// The input is not read past its end. With a pool, convolutions are spread over its threads.
  void run(const GraphInput& input, Workspace& workspace, ThreadPool* pool = nullptr) const;
  const float* output(const Workspace& workspace, int which) const {
    return workspace.values_[graph_->outputs[which]];
  }

 private:
  static constexpr int kNone = -1;

  struct Step {
    int node;
    int last;                // the last node fused into it, whose value it computes
    std::vector<int> reads;  // for a linear layer: its input, then any residual
    int folded_norm = kNone;
    int buffer = kNone;  // none for an input that is read where it lies
    std::optional<LinearLayer> linear = std::nullopt;
    const Operation* operation = nullptr;  // unless it is linear
    FloatBuffer scale = {}, shift = {};
    SliceName traced_as = 0;
  };

  void plan_steps(bool cold);
  void assign_buffers();
  void run_operation(const Step& step, const GraphInput& input, Workspace& workspace,
                     float* out) const;
  void load_step(Step& step, const Weights& weights) const;

  const Graph* graph_;
  const Kernels* kernels_;
  std::vector<Step> steps_;
  std::vector<float> statistics_;
  std::vector<int> buffer_sizes_;  // for one row
};

}  // namespace muzero
