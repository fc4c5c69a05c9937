#include "model/model_spec.h"

#include <algorithm>

#include "core/text.h"
#include "model/adaptive_support.h"
#include "muzero/error.h"

namespace muzero {
namespace {

void check_variants(const NetworkSettings& settings, const Spaces& spaces) {
  const auto refuse_if = [](bool wrong, const char* problem) {
    if (wrong) throw InputError(problem);
  };
  const bool vectors = spaces.action_vector_size() > 0;
  const bool chance = settings.chance != Chance::none;
  refuse_if(settings.chance == Chance::labels && spaces.chance_outcomes == 0,
            "this environment does not label its chance outcomes: set network.chance to learned");
  refuse_if(chance && settings.action_encoding != ActionEncoding::one_hot,
            "network.chance needs network.action_encoding = one_hot");
  refuse_if(vectors && (chance || settings.action_history || settings.policy_per_cell),
            "continuous and factored actions do not go with network.chance, "
            "network.action_history or network.policy_per_cell");
  refuse_if(settings.prefix_units > 0 && (chance || spaces.players > 1),
            "network.prefix_units needs one player and no network.chance");
  refuse_if(
      settings.real_rules && (chance || settings.prefix_units > 0 || !settings.projector.empty()),
      "network.real_rules searches no model, so it takes no network.chance, network.prefix_units "
      "or network.projector");
  refuse_if(!settings.learns_model() && (settings.end_head || settings.match_latents),
            "network.real_rules learns no model, so it takes no network.end_head or "
            "network.match_latents");
  refuse_if(settings.end_head && settings.prefix_units > 0,
            "network.end_head does not go with network.prefix_units");
  refuse_if(settings.match_latents && !settings.projector.empty(),
            "network.match_latents and network.projector are two kinds of consistency: choose one");
}

Transition transition_of(const NetworkSettings& settings) {
  if (settings.real_rules) return Transition::real_rules;
  if (settings.chance == Chance::labels) return Transition::labelled_chance;
  return settings.chance == Chance::learned ? Transition::learned_chance : Transition::learned;
}

int outcomes_of(const NetworkSettings& settings, const Spaces& spaces) {
  if (settings.chance == Chance::labels) return spaces.chance_outcomes;
  return settings.chance == Chance::learned ? settings.chance_codes : 0;
}

ActionSpace action_space_of(const NetworkSettings& settings, const Spaces& spaces) {
  return {spaces.actions, static_cast<int>(spaces.low.size()),
          static_cast<float>(settings.least_scale), spaces.factors};
}

int action_column_width(const ModelSpec& spec) {
  if (spec.actions.is_vector()) return spec.actions.encoded_size();
  return spec.learns_codes() ? spec.policy_width() : 1;
}

/// A graph that reads observations, one operand each. `prefixes` start their inputs' names.
Graph build_encoder(const std::string& name, const Layers& layers,
                    const std::vector<std::string>& prefixes, const Spaces& spaces,
                    bool standardizes, const InputLayout& observation, WeightLayout& layout) {
  GraphBuilder graph(name, &layout);
  std::vector<int> inputs;
  for (const std::string& prefix : prefixes) {
    const int operand = graph.add_operand(false);
    for (size_t i = 0; i < spaces.observation.size(); ++i) {
      const TensorSpec& tensor = spaces.observation[i];
      const int input = graph.input(operand, prefix + tensor.name, observation.shapes()[i]);
      // Bits and one-hot codes already have a good scale, and stay sparse.
      const bool is_binary = tensor.type == DataType::uint8 && tensor.scale == 1;
      inputs.push_back(standardizes && !is_binary ? graph.standardize(input, prefix + tensor.name)
                                                  : input);
    }
  }
  if (layers.size() == 1 && layers[0].type == "module")
    return graph.finish({graph.module(layers[0], inputs)});
  const bool picks_its_input = !layers.empty() && !layers[0].from.empty();
  const int source = picks_its_input ? inputs[0] : graph.concatenate(inputs);
  return graph.finish({graph.layers("network." + name, layers, source)});
}

void adapt_support(Support& support, const std::string& head, WeightLayout& layout) {
  if (support.bins < AdaptiveSupport::kFewestBins) {
    throw InputError(fmt::format("network.adaptive_supports needs network.{}_bins of at least {}",
                                 head, AdaptiveSupport::kFewestBins));
  }
  support.statistics =
      layout.add(head + ".target_statistics", {TargetStatistics::kFloats}, Role::target_statistics);
}

Graph build_dynamics(const NetworkSettings& settings, ModelSpec& spec) {
  GraphBuilder graph("dynamics", &spec.layout);
  const Shape latent = spec.latent();
  const int state = graph.input("latent", latent);
  if (!spec.learns_model) return graph.finish({state, state});
  const int source =
      spec.actions.is_vector()
          ? graph.with_action(state, spec.actions.encoded_size(), ActionEncoding::vector)
          : graph.with_action(state, spec.policy_width(), settings.action_encoding);
  const int next = graph.layers("network.dynamics", settings.dynamics, source);
  if (graph.shape(next) != latent) {
    throw InputError(fmt::format(
        "network.dynamics ends on {}, and must end on the shape that network.representation "
        "gives, {}",
        graph.shape(next).text(), latent.text()));
  }
  const std::string& from = settings.reward_from;
  return graph.finish({next, from.empty() ? next : graph.named(from, "network.reward_from")});
}

void build_head_graphs(const NetworkSettings& settings, ModelSpec& spec) {
  HeadGraph reward("reward", spec.layout, "input", spec.dynamics.output_shape(ModelSpec::kFeatures),
                   settings.reward);
  for (const ModelSpec::NamedHead& named : spec.heads) named.head->add_to_reward_graph(reward);
  spec.reward = reward.finish();

  HeadGraph prediction("prediction", spec.layout, "latent", spec.latent(), settings.prediction);
  for (const ModelSpec::NamedHead& named : spec.heads)
    named.head->add_to_prediction_graph(prediction);
  spec.prediction = prediction.finish();

  for (const ModelSpec::NamedHead& named : spec.heads) named.head->add_training_graphs(spec);
}

void build_search_graphs(ModelSpec& spec) {
  Decoding decoding{GraphBuilder(spec.reward), GraphBuilder(spec.prediction)};
  decoding.discount = decoding.reward_graph.constant(spec.discount);
  for (const ModelSpec::NamedHead& named : spec.heads) named.head->decode(decoding);
  std::vector outputs{decoding.reward, decoding.discount};
  if (decoding.turn) outputs.push_back(*decoding.turn);
  if (decoding.memory) outputs.push_back(*decoding.memory);
  spec.search_reward = decoding.reward_graph.finish(outputs);
  spec.search_prediction = decoding.prediction_graph.finish({decoding.policy, decoding.value});
}

}  // namespace

int action_size(const NetworkSettings& settings, const Spaces& spaces) {
  if (spaces.action_vector_size() > 0) return action_space_of(settings, spaces).encoded_size();
  return spaces.actions + outcomes_of(settings, spaces);
}

std::string player_column(const std::string& name, int seats_later) {
  return seats_later == 0 ? name : fmt::format("{} +{}", name, seats_later);
}

Shape latent_shape(const NetworkSettings& settings, const Spaces& spaces) {
  WeightLayout unused;
  return build_encoder("representation", settings.representation, {""}, spaces, false,
                       InputLayout(spaces, settings), unused)
      .output_shape(0);
}

ModelSpec::ModelSpec(const NetworkSettings& settings, const Spaces& spaces, double discount)
    : input(spaces, settings),
      actions(action_space_of(settings, spaces)),
      transition(transition_of(settings)),
      outcomes(outcomes_of(settings, spaces)),
      players(spaces.players),
      value_width(settings.value_per_player || players > 2 ? players : 1),
      learns_model(settings.learns_model()),
      irregular_turns(values_each_player() || (players == 2 && !spaces.alternating)),
      discount(static_cast<float>(players > value_width ? -discount : discount)),
      prefix_horizon(settings.prefix_units > 0 ? settings.prefix_horizon : 0),
      value_support{settings.value_bins, static_cast<float>(settings.value_limit)},
      reward_support{settings.reward_bins, static_cast<float>(settings.reward_head_limit())},
      symmetries(spaces.symmetries) {
  check_variants(settings, spaces);
  if (settings.adaptive_supports) {
    adapt_support(value_support, "value", layout);
    if (learns_model) adapt_support(reward_support, "reward", layout);
  }
  observation_column = add_column("observation", Per::row, input.size());
  action_column = add_column("action", Per::transition, action_column_width(*this));
  for (const HeadType& type : head_types()) {
    if (std::unique_ptr<Head> head = type.make(settings, *this))
      heads.push_back({type.name, std::move(head)});
  }

  // Stored weights lie in this order.
  representation = build_encoder("representation", settings.representation, {""}, spaces,
                                 settings.standardize_inputs, input, layout);
  dynamics = build_dynamics(settings, *this);
  build_head_graphs(settings, *this);
  if (learns_codes()) {
    Layers layers = settings.chance_encoder;
    layers.push_back({.units = outcomes});
    chance_encoder =
        &add_training_graph(build_encoder("chance_encoder", layers, {"", "next "}, spaces,
                                          settings.standardize_inputs, input, layout));
    require_next_observations();
  }
  build_search_graphs(*this);
}

bool ModelSpec::has_head(const std::string& name) const {
  return std::ranges::find(heads, name, &NamedHead::name) != heads.end();
}

int ModelSpec::memory_size() const {
  return prefix_horizon > 0 ? search_reward.output_shape(kMemory).size() : 0;
}

int ModelSpec::steps_per_move() const {
  if (!learns_model) return 0;
  return outcomes > 0 ? 2 : 1;
}

int ModelSpec::entries(Per per, int moves) const {
  if (per == Per::row) return 1;
  if (per == Per::move) return moves;
  return moves * steps_per_move() + (per == Per::state ? 1 : 0);
}

double ModelSpec::simulation_flops() const {
  return (real_rules() ? representation.flops() : dynamics.flops() + search_reward.flops()) +
         search_prediction.flops();
}

std::vector<const Graph*> ModelSpec::graphs() const {
  std::vector all{&representation, &dynamics, &reward, &prediction};
  for (const std::unique_ptr<Graph>& graph : training_graphs_) all.push_back(graph.get());
  return all;
}

int ModelSpec::add_column(const std::string& name, Per per, int width) {
  columns.push_back({name, per, width});
  return static_cast<int>(columns.size()) - 1;
}

TargetColumns ModelSpec::add_targets(const std::string& name, Per per, int width) {
  return {add_column(name, per, width), add_column(name + " weight", per, 1)};
}

std::vector<TargetColumns> ModelSpec::add_player_targets(const std::string& name, Per per) {
  std::vector<TargetColumns> targets(value_width);
  for (int seat = 0; seat < value_width; ++seat)
    targets[seat] = add_targets(player_column(name, seat), per, 1);
  return targets;
}

void ModelSpec::require_next_observations() {
  if (!next_observation_column)
    next_observation_column = add_column("next observation", Per::move, input.size());
}

void ModelSpec::set_relu_slopes(float slope) {
  std::vector all{&representation, &dynamics, &reward, &prediction};
  for (const std::unique_ptr<Graph>& graph : training_graphs_) all.push_back(graph.get());
  for (Graph* graph : all) {
    for (Node& node : graph->nodes) {
      if (node.activation != Activation::relu && node.activation != Activation::leaky_relu)
        continue;
      node.activation = Activation::leaky_relu;
      node.slope = slope;
    }
  }
}

const Graph& ModelSpec::add_training_graph(Graph graph) {
  return *training_graphs_.emplace_back(std::make_unique<Graph>(std::move(graph)));
}

}  // namespace muzero
