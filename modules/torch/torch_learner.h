#pragma once

#include "net/torch_module.h"

namespace muzero {

std::unique_ptr<Learner> make_torch_learner(const Network& network,
                                            const OptimizerSettings& optimizer,
                                            const TorchOptions& options);

}  // namespace muzero
