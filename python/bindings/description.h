#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "model/torch_backend.h"

namespace muzero::python {

// Each of these makes the dataclass of the same name in muzero/_torch/description.py.
nb::object describe(const Graph& graph, const WeightLayout& layout);
nb::object describe(const WeightLayout& layout);
nb::object describe(const ModelSpec& spec);
nb::object describe(const Unroll& unroll);
nb::object describe(const TorchOptions& options);
nb::object describe(const OptimizerStep& step);

/// A NumPy array over memory that Python only reads, and only while that memory lasts. It is flat
/// unless given a shape.
nb::object borrowed_array(std::span<const float> values, std::vector<size_t> shape = {});

}  // namespace muzero::python
