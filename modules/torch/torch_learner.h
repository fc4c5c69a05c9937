#pragma once

#include "model/torch_module.h"

namespace muzero {

std::unique_ptr<Learner> make_torch_learner(const ModelSpec& spec,
                                            const OptimizerSettings& optimizer,
                                            const TorchOptions& options);

}  // namespace muzero
