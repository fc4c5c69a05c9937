#include "autoconfig/fit_modules.h"

#include "autoconfig/design_network.h"
#include "model/model_spec.h"

namespace muzero {
namespace {

constexpr int kHiddenUnits = 128;

bool builds(const NetworkSettings& network, const Spaces& spaces) {
  try {
    const ModelSpec spec(network, spaces, 1);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

void put_in_place(const std::map<std::string, Layer>& modules, NetworkSettings& network) {
  if (modules.contains("representation")) network.representation = {modules.at("representation")};
  if (modules.contains("prediction")) network.prediction = {modules.at("prediction")};
  if (!modules.contains("dynamics")) return;
  // A reward can depend on the action, which the next latent state need not show. So it has a
  // hidden layer of its own, beside the module.
  network.dynamics = {hidden_layer(kHiddenUnits), modules.at("dynamics")};
  network.reward_from = network.dynamics[0].name = "reward features";
  network.dynamics[1].from = {kLatentAndAction};
  network.reward = network.prefix = {};
}

/// Makes the latent state a vector of that size, and designs all that reads it.
void design_around(UserModules::Description modules, NetworkSettings& network) {
  const int size = modules.latent.size();
  for (auto& [function, layer] : modules.layers) layer.shape = {shape_of(layer).size()};
  Layers& representation = network.representation;
  if (representation.empty() || representation.back().type != "dense")
    representation.push_back({.norm = Norm::layer});
  representation.back().units = size;
  design_dynamics_and_prediction(kHiddenUnits, size, network);
  // Only the engine's own representation is known to end on a layer norm.
  if (modules.layers.contains("representation")) network.dynamics.pop_back();
  network.reward = network.prefix = network.policy = network.value = {};
  network.action_encoding = ActionEncoding::one_hot;
  put_in_place(modules.layers, network);
}

}  // namespace

bool fit_modules(UserModules& modules, const Spaces& spaces, bool inferred, Settings& settings) {
  NetworkSettings& network = settings.network;
  const bool represents = modules.has("representation");
  if (network.real_rules && modules.has("dynamics"))
    throw InputError("network.real_rules learns no model, so networks= takes no dynamics");
  if (represents) network.action_history = false;
  if (modules.has("dynamics")) network.action_encoding = ActionEncoding::one_hot;
  const InputLayout observation(spaces, network);
  const Shape own_latent = represents ? Shape() : latent_shape(network, spaces);
  const UserModules::Description described =
      modules.describe({spaces, observation, own_latent, true, action_size(network, spaces)});
  settings.compute.acting = settings.compute.learning = Backend::torch;

  NetworkSettings kept = network;
  put_in_place(described.layers, kept);
  // Inferred dynamics end on a layer norm, and so could not match the user's latent states.
  const bool suits_latent = represents ? !inferred : described.latent == own_latent;
  if (suits_latent && builds(kept, spaces)) {
    network = std::move(kept);
    return false;
  }
  design_around(described, network);
  return true;
}

}  // namespace muzero
