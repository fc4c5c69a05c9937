#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/GradMode.h>

#include <functional>
#include <span>

#include "model/torch_module.h"

namespace muzero {

/// Sets libtorch's thread count and autograd mode for one call, and puts the caller's back.
class TorchScope {
 public:
  TorchScope(const TorchOptions& options, bool gradients);
  ~TorchScope();
  TorchScope(const TorchScope&) = delete;
  TorchScope& operator=(const TorchScope&) = delete;

 private:
  int threads_before_;
  c10::AutoGradMode gradients_;
};

/// Host memory that the device can copy from and to while the host goes on: pinned, for CUDA.
at::Tensor staging_tensor(at::IntArrayRef shape, at::ScalarType type, const at::Device& device);

/// A view of memory that libtorch will only read.
at::Tensor view_of(std::span<const float> values);
std::vector<float> to_vector(const at::Tensor& tensor);

/// On CUDA a stream for one evaluator alone, so that its network runs while other threads work on
/// their trees. On the CPU the one stream that there is.
c10::Stream own_stream(const at::Device& device);
void wait_for_current_stream(const at::Device& device);

/// On CUDA, records `work` as a graph on the current stream, and returns what replays it. On the
/// CPU it returns `work` itself. The work must always use the same tensors.
std::function<void()> record(std::function<void()> work, const at::Device& device);

}  // namespace muzero
