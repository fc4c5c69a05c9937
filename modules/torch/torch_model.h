#pragma once

#include "graph_runner.h"

namespace muzero {

std::unique_ptr<Model> make_torch_model(const ModelSpec& spec, const TorchOptions& options);

/// The numbers that a value or reward head's rows stand for, as a column.
at::Tensor decode(const Support& support, const at::Tensor& head);

}  // namespace muzero
