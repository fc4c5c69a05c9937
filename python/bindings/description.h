#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "core/text.h"
#include "model/torch_backend.h"

namespace muzero::python {

/// Runs `work` with the GIL, from any thread. What Python raises becomes one of the engine's
/// errors.
template <class Work>
auto in_python(const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    const std::string message = nb::str(error.value()).c_str();
    if (error.matches(nb::module_::import_("muzero._engine").attr("InputError")))
      throw InputError(message);
    throw Error(
        fmt::format("PyTorch failed with {}: {}", nb::type_name(error.type()).c_str(), message));
  }
}

/// Imports a module of muzero._torch. It throws MissingExtra without PyTorch.
nb::object torch_module(const char* name);

// Each of these makes the dataclass of the same name in muzero/_torch/description.py.
nb::object describe(const Graph& graph, const WeightLayout& layout);
nb::object describe(const Shape& shape);
nb::object describe(const InputLayout& layout);
nb::object describe(const WeightLayout& layout);
nb::object describe(const ModelSpec& spec);
nb::object describe(const Unroll& unroll);
nb::object describe(const TorchOptions& options);
nb::object describe(const OptimizerSettings& optimizer);
/// The coefficients that change from one update to the next, as a StepSizes.
nb::object describe(const OptimizerStep& step);

/// A NumPy array over memory that Python only reads, and only while that memory lasts. It is flat
/// unless given a shape.
nb::object borrowed_array(std::span<const float> values, std::vector<size_t> shape = {});
std::vector<float> copy_of(const nb::object& array);

}  // namespace muzero::python
