#include "model/model_spec.h"

#include "core/text.h"
#include "model/graph_builder.h"
#include "muzero/error.h"

namespace muzero {
namespace {

void check_variants(const NetworkSettings& settings, const Spaces& spaces) {
  const auto refuse_if = [](bool wrong, const char* problem) {
    if (wrong) throw InputError(problem);
  };
  const bool continuous = !spaces.low.empty();
  const bool chance = settings.chance != Chance::none;
  refuse_if(settings.chance == Chance::labels && spaces.chance_outcomes == 0,
            "this environment does not label its chance outcomes: set network.chance to learned");
  refuse_if(chance && settings.action_encoding != ActionEncoding::one_hot,
            "network.chance needs network.action_encoding = one_hot");
  refuse_if(continuous && (chance || settings.real_rules || settings.action_history),
            "continuous actions do not go with network.chance, network.real_rules or "
            "network.action_history");
  refuse_if(settings.prefix_units > 0 && (chance || spaces.players == 2),
            "network.prefix_units needs one player and no network.chance");
  refuse_if(
      settings.real_rules && (chance || settings.prefix_units > 0 || !settings.projector.empty()),
      "network.real_rules learns no model, so it takes no network.chance, network.prefix_units or "
      "network.projector");
  refuse_if(settings.real_rules && (settings.end_head || settings.match_latents),
            "network.real_rules learns no model, so it takes no network.end_head or "
            "network.match_latents");
  refuse_if(settings.end_head && settings.prefix_units > 0,
            "network.end_head does not go with network.prefix_units");
  refuse_if(settings.match_latents && !settings.projector.empty(),
            "network.match_latents and network.projector are two kinds of consistency: choose one");
}

void add_observation(GraphBuilder& builder, const Spaces& spaces, const InputLayout& input,
                     const std::string& prefix, std::vector<int>& inputs) {
  for (size_t i = 0; i < input.shapes().size(); ++i)
    inputs.push_back(builder.input(prefix + spaces.observation[i].name, input.shapes()[i]));
}

/// `prefixes` has an entry for each observation that the graph sees.
Graph build_encoder(const std::string& name, const Layers& layers,
                    const std::vector<std::string>& prefixes, const Spaces& spaces,
                    ModelSpec& spec) {
  GraphBuilder builder(name, spec.layout);
  std::vector<int> inputs;
  for (const std::string& prefix : prefixes)
    add_observation(builder, spaces, spec.input, prefix, inputs);
  const bool picks_its_input = !layers.empty() && !layers[0].from.empty();
  return builder.finish({builder.layers(
      "network." + name, layers, picks_its_input ? inputs[0] : builder.concatenate(inputs))});
}

Graph build_chain(const std::string& name, const Layers& layers, const Shape& in,
                  WeightLayout& layout) {
  GraphBuilder builder(name, layout);
  return builder.finish({builder.layers("network." + name, layers, builder.input("input", in))});
}

Graph build_dynamics(const NetworkSettings& settings, ModelSpec& spec) {
  GraphBuilder builder("dynamics", spec.layout);
  const Shape latent = spec.latent();
  const int state = builder.input("latent", latent);
  if (spec.real_rules) return builder.finish({state, state});
  const int source =
      spec.controls > 0 ? builder.with_action(state, spec.controls, ActionEncoding::vector)
                        : builder.with_action(state, spec.policy_width(), settings.action_encoding);
  const int next = builder.layers("network.dynamics", settings.dynamics, source);
  if (builder.shape(next) != latent) {
    throw InputError(
        fmt::format("network.dynamics ends on {}, and must end on the shape that "
                    "network.representation gives, {}",
                    builder.shape(next).text(), latent.text()));
  }
  const std::string& from = settings.reward_from;
  return builder.finish({next, from.empty() ? next : builder.named(from, "network.reward_from")});
}

Graph build_reward(const NetworkSettings& settings, ModelSpec& spec) {
  GraphBuilder builder("reward", spec.layout);
  const int features = builder.input("input", spec.dynamics.output_shape(ModelSpec::kRewardInput));
  if (spec.real_rules) return builder.finish({features});
  if (spec.memory > 0) {
    const Shape state{1, 1, settings.prefix_units};
    const int earlier_output = builder.input("memory output", state);
    const int earlier_cell = builder.input("memory cell", state);
    const auto [output, cell] = builder.lstm(
        builder.layers("network.reward", settings.reward, features), earlier_output, earlier_cell);
    const int prefix = builder.head(builder.layers("network.prefix", settings.prefix, output),
                                    settings.reward_bins);
    return builder.finish({prefix, builder.concatenate({output, cell})});
  }
  const int hidden = builder.layers("network.reward", settings.reward, features);
  std::vector outputs{builder.head(hidden, settings.reward_bins)};
  if (spec.predicts_turn) outputs.push_back(builder.head(hidden, 2));
  if (spec.predicts_end) outputs.push_back(builder.head(hidden, 2));
  return builder.finish(outputs);
}

Graph build_prediction(const NetworkSettings& settings, ModelSpec& spec) {
  GraphBuilder builder("prediction", spec.layout);
  const int trunk = builder.layers("network.prediction", settings.prediction,
                                   builder.input("latent", spec.latent()));
  const int policy =
      builder.head(builder.layers("network.policy", settings.policy, trunk), spec.policy_width());
  const int value =
      builder.head(builder.layers("network.value", settings.value, trunk), settings.value_bins);
  return builder.finish({policy, value});
}

}  // namespace

ModelSpec::ModelSpec(const NetworkSettings& settings, const Spaces& spaces, double discount)
    : actions(spaces.actions),
      controls(static_cast<int>(spaces.low.size())),
      outcomes(settings.chance == Chance::labels    ? spaces.chance_outcomes
               : settings.chance == Chance::learned ? settings.chance_codes
                                                    : 0),
      memory(2 * settings.prefix_units),
      prefix_horizon(memory > 0 ? settings.prefix_horizon : 0),
      real_rules(settings.real_rules),
      predicts_turn(spaces.players == 2 && !spaces.alternating && !real_rules),
      predicts_end(settings.end_head),
      matches_latents(settings.match_latents),
      least_scale(static_cast<float>(settings.least_scale)),
      discount(static_cast<float>(spaces.players == 2 ? -discount : discount)),
      value_support{settings.value_bins, static_cast<float>(settings.value_limit)},
      reward_support{settings.reward_bins, static_cast<float>(settings.reward_head_limit())},
      symmetries(spaces.symmetries),
      input(spaces, settings) {
  check_variants(settings, spaces);
  representation = build_encoder("representation", settings.representation, {""}, spaces, *this);
  dynamics = build_dynamics(settings, *this);
  reward = build_reward(settings, *this);
  prediction = build_prediction(settings, *this);
  if (!settings.projector.empty()) {
    projector = build_chain("projector", settings.projector, latent(), layout);
    predictor = build_chain("predictor", settings.predictor, projector.output_shape(0), layout);
    if (predictor.output_shape(0) != projector.output_shape(0))
      throw InputError("network.predictor must end on the shape that network.projector gives");
  }
  if (settings.chance == Chance::learned) {
    Layers layers = settings.chance_encoder;
    layers.push_back({.units = outcomes});
    chance_encoder = build_encoder("chance_encoder", layers, {"", "next "}, spaces, *this);
  }
}

std::vector<const Graph*> ModelSpec::graphs() const {
  std::vector all{&representation, &dynamics,  &reward,        &prediction,
                  &projector,      &predictor, &chance_encoder};
  std::erase_if(all, [](const Graph* graph) { return graph->nodes.empty(); });
  return all;
}

}  // namespace muzero
