#include "device.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#ifdef MUZERO_CUDA_GRAPHS
#include <ATen/cuda/CUDAGraph.h>
#endif

#include "muzero/error.h"

namespace muzero {

TorchScope::TorchScope(const TorchOptions& options, bool gradients)
    : threads_before_(at::get_num_threads()), gradients_(gradients) {
  if (options.device == "cpu" && options.threads != threads_before_)
    at::set_num_threads(options.threads);
}

TorchScope::~TorchScope() {
  if (at::get_num_threads() != threads_before_) at::set_num_threads(threads_before_);
}

at::Tensor staging_tensor(at::IntArrayRef shape, at::ScalarType type, const at::Device& device) {
  return at::empty(shape, at::TensorOptions(type).pinned_memory(device.is_cuda())).zero_();
}

at::Tensor view_of(std::span<const float> values) {
  return at::from_blob(const_cast<float*>(values.data()), {std::ssize(values)}, at::kFloat);
}

std::vector<float> to_vector(const at::Tensor& tensor) {
  const at::Tensor host = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
  return {host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel()};
}

c10::Stream own_stream(const at::Device& device) {
  if (!device.is_cuda()) return c10::Stream(c10::Stream::DEFAULT, device);
  return c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device);
}

void wait_for_current_stream(const at::Device& device) {
  if (device.is_cuda()) c10::impl::VirtualGuardImpl(device.type()).getStream(device).synchronize();
}

std::function<void()> record(std::function<void()> work, const at::Device& device) {
  if (!device.is_cuda()) return work;
#ifdef MUZERO_CUDA_GRAPHS
  // cuBLAS and cuDNN set themselves up on first use, which may not happen during a capture.
  for (int i = 0; i < 3; ++i) work();
  wait_for_current_stream(device);
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  work();
  graph->capture_end();
  return [graph] { graph->replay(); };
#else
  throw InputError(
      "actor.cuda_graph needs a build with CUDA's headers: install them, or turn it off");
#endif
}

}  // namespace muzero
