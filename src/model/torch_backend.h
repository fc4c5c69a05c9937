#pragma once

#include "model/evaluator.h"
#include "model/learner.h"
#include "model/user_modules.h"
#include "muzero/error.h"

namespace muzero {

struct TorchOptions {
  std::string device = "cpu";
  int threads = 1;
  bool bfloat16 = false;
  /// Record the recurrent step, or the update, once and replay it, where the device can.
  bool cuda_graph = false;
  const UserModules* modules = nullptr;
};

/// The PyTorch back end. It is Python code (muzero/_torch), so the engine has it only when it runs
/// inside the Python package.
class TorchBackend {
 public:
  virtual ~TorchBackend() = default;

  /// Whether PyTorch is installed. If it is not, the other functions throw MissingExtra.
  virtual bool installed() const = 0;
  virtual int cuda_devices() const = 0;
  /// Throws an InputError unless PyTorch can use the device.
  virtual void require_device(const std::string& device) const = 0;
  /// Stops a GPU from rounding float32 to TF32. This affects the whole process, so only the command
  /// line may call it.
  virtual void turn_off_tf32() const = 0;
  /// The specification must outlive what these return.
  virtual std::unique_ptr<Model> make_model(const ModelSpec&, const TorchOptions&) const = 0;
  virtual std::unique_ptr<Learner> make_learner(const ModelSpec&, const OptimizerSettings&,
                                                int moves, const TorchOptions&) const = 0;
  /// Runs a graph of one operand on the CPU, and returns its first output.
  virtual std::vector<float> run_graph(const Graph&, const WeightLayout&, const Weights&,
                                       std::span<const float> rows) const = 0;
};

/// The PyTorch back end was asked for outside Python. The command then starts again inside it.
class NeedsPyTorch : public InputError {
 public:
  NeedsPyTorch() : InputError("the PyTorch back end needs muzero's Python package") {}
};

/// The Python package calls this as it is imported.
void set_torch_backend(const TorchBackend* backend);
bool has_torch_backend();
/// Throws NeedsPyTorch outside Python.
const TorchBackend& torch_backend();

}  // namespace muzero
