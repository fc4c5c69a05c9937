#include "model/torch_backend.h"

namespace muzero {
namespace {

const TorchBackend* registered_torch_backend = nullptr;

}  // namespace

void set_torch_backend(const TorchBackend* backend) { registered_torch_backend = backend; }

bool has_torch_backend() { return registered_torch_backend != nullptr; }

const TorchBackend& torch_backend() {
  if (!has_torch_backend()) throw NeedsPyTorch();
  return *registered_torch_backend;
}

}  // namespace muzero
