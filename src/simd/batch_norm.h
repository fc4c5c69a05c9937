#pragma once

#include <span>

#include "core/buffer.h"
#include "model/graph.h"
#include "simd/kernels.h"

namespace muzero {

/// One thread's sums over its rows, for each channel of a batch norm.
struct ChannelSums {
  double pixels = 0;
  std::vector<double> values, squares;               // of the input
  std::vector<double> gradients, gradient_products;  // the second with the centred input
};

/// A batch norm in training, on one thread's rows. It normalises by the statistics of the whole
/// batch, so each direction takes two passes: every thread sums over its own rows, and once all
/// have done so, each reads the sums of all.
class BatchNorm {
 public:
  /// `sums` has an entry for each thread, and `thread` is the number of this one.
  BatchNorm(const Kernels& kernels, const Node& node, int rows, std::span<ChannelSums> sums,
            int thread);

  void sum_input(const float* in);
  /// Applies the node's activation too. The first thread updates the running statistics.
  void forward(const float* in, const float* parameters, float* statistics, float* out);

  /// Takes `out_gradient` back through the activation, and adds the norm's own gradients.
  void sum_gradient(const float* in, const float* out, float* out_gradient,
                    float* parameter_gradients);
  /// Adds to `in_gradient` if `accumulate`, and otherwise overwrites it.
  void backward(const float* in, const float* out_gradient, bool accumulate, float* in_gradient);

 private:
  template <class Visit>
  void for_each_chunk(const Visit& visit) const;
  double batch_pixels() const;
  double batch_mean(std::vector<double> ChannelSums::* member, int channel) const;

  const Kernels* kernels_;
  const Node* node_;
  int channels_;
  ptrdiff_t pixels_;
  std::span<ChannelSums> sums_;
  int thread_;
  FloatBuffer zeros_, means_, inverse_deviations_, scales_, mean_gradients_, slopes_;
};

}  // namespace muzero
