#include "net/network.h"

#include "core/text.h"
#include "muzero/error.h"
#include "net/graph_builder.h"

namespace muzero {
namespace {

Graph build_representation(const Layers& layers, const Spaces& spaces, const InputLayout& input,
                           WeightLayout& layout) {
  GraphBuilder builder("representation", layout);
  std::vector<int> inputs;
  for (const Shape& shape : input.shapes()) {
    inputs.push_back(builder.input(spaces.observation[inputs.size()].name, shape));
  }
  const bool picks_its_input = !layers.empty() && !layers[0].from.empty();
  const int source = picks_its_input ? inputs[0] : builder.concatenate(inputs);
  return builder.finish({builder.layers("network.representation", layers, source)});
}

Graph build_dynamics(const NetworkSettings& settings, const Shape& latent, int actions,
                     WeightLayout& layout) {
  GraphBuilder builder("dynamics", layout);
  const int source =
      builder.with_action(builder.input("latent", latent), actions, settings.action_encoding);
  const int next = builder.layers("network.dynamics", settings.dynamics, source);
  if (builder.shape(next) != latent) {
    throw InputError(concat("network.dynamics ends on ", builder.shape(next).text(),
                            ", and must end on the shape that network.representation gives, ",
                            latent.text()));
  }
  const std::string& from = settings.reward_from;
  return builder.finish({next, from.empty() ? next : builder.named(from, "network.reward_from")});
}

Graph build_reward(const NetworkSettings& settings, const Shape& in, bool with_turn,
                   WeightLayout& layout) {
  GraphBuilder builder("reward", layout);
  const int hidden = builder.layers("network.reward", settings.reward, builder.input("input", in));
  std::vector outputs{builder.head(hidden, settings.reward_bins)};
  if (with_turn) outputs.push_back(builder.head(hidden, 2));
  return builder.finish(outputs);
}

Graph build_prediction(const NetworkSettings& settings, const Shape& latent, int actions,
                       WeightLayout& layout) {
  GraphBuilder builder("prediction", layout);
  const int trunk =
      builder.layers("network.prediction", settings.prediction, builder.input("latent", latent));
  const int policy =
      builder.head(builder.layers("network.policy", settings.policy, trunk), actions);
  const int value =
      builder.head(builder.layers("network.value", settings.value, trunk), settings.value_bins);
  return builder.finish({policy, value});
}

}  // namespace

Network::Network(const NetworkSettings& settings, const Spaces& spaces, double discount)
    : input(spaces, settings),
      representation(build_representation(settings.representation, spaces, input, layout)),
      dynamics(build_dynamics(settings, latent(), spaces.actions, layout)),
      reward(build_reward(settings, dynamics.output_shape(kRewardInput),
                          spaces.players == 2 && !spaces.alternating, layout)),
      prediction(build_prediction(settings, latent(), spaces.actions, layout)),
      value_support{settings.value_bins, static_cast<float>(settings.value_limit)},
      reward_support{settings.reward_bins, static_cast<float>(settings.reward_limit)},
      actions(spaces.actions),
      discount(static_cast<float>(spaces.players == 2 ? -discount : discount)) {}

}  // namespace muzero
