#pragma once

#include <map>

#include "model/input.h"
#include "model/weights.h"

namespace muzero {

/// The user's own PyTorch modules, for some of representation, dynamics and prediction. The Python
/// package implements this. In a network's settings each is a layer of the type "module", which
/// lists its tensors, so that the engine stores, sends and trains them as it does its own.
class UserModules {
 public:
  /// What the modules are called with.
  struct Inputs {
    const Spaces& spaces;
    const InputLayout& observation;
    /// The latent state of the engine's representation, where the user gives none.
    Shape latent;
    /// Whether a latent state of another size may be chosen, to suit the modules.
    bool latent_may_change;
    /// The size of a one-hot or a continuous action.
    int action_size;
  };
  struct Description {
    /// The layers, keyed by "representation", "dynamics" or "prediction". A layer's shape is an
    /// image if the module returns channels, height and width.
    std::map<std::string, Layer> layers;
    Shape latent;
  };

  virtual ~UserModules() = default;

  virtual bool has(const std::string& function) const = 0;
  /// Runs the modules on a few rows, and throws an InputError that names any wrong shape. It must
  /// be called before a back end uses them.
  virtual Description describe(const Inputs& inputs) = 0;
  /// Copies the modules' current weights into `weights`.
  virtual void write_weights(const WeightLayout& layout, Weights& weights) const = 0;
};

/// The module layers of a network, by function.
std::map<std::string, Layer> module_layers(const NetworkSettings& network);

}  // namespace muzero
