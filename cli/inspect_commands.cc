#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/snapshot.h"
#include "cli/commands.h"
#include "config/presets.h"
#include "core/text.h"
#include "env/checks.h"
#include "run/memory.h"

namespace muzero::cli {
namespace {

/// A network can be described without its environment, whose frames then count as uncompressed.
EpisodeSizes episode_sizes(const Settings& settings,
                           const std::optional<EnvironmentSource>& source) {
  if (!source && EnvironmentName(settings.env.name).runs_code) return {};
  try {
    return measure_episodes(source ? *source : open_environment(settings.env),
                            {.allows_several_instances = settings.actor.games > 1, .seconds = 5});
  } catch (const std::exception&) {
    return {};
  }
}

std::string operation_text(const Node& node) {
  std::string text = name_of(node.op);
  if (node.op == Op::conv || node.kernel > 1)
    text += fmt::format(" {}x{}", node.kernel, node.kernel);
  if (node.stride > 1) text += fmt::format(" /{}", node.stride);
  if (node.activation != Activation::none)
    text += fmt::format(", {}", kActivationNames[static_cast<size_t>(node.activation)]);
  return text;
}

void print_row(const std::string& name, const std::string& output, const std::string& parameters,
               const std::string& flops) {
  std::cout << std::left << std::setw(34) << name << std::right << std::setw(12) << output
            << std::setw(14) << parameters << std::setw(18) << flops << '\n';
}

Json describe_graph(const Graph& graph, bool print) {
  if (print)
    print_row(graph.name, "", with_commas(static_cast<double>(graph.parameters())),
              with_commas(graph.flops()));
  Json layers = Json::array();
  for (const Node& node : graph.nodes) {
    if (print) {
      print_row(fmt::format("{:5} {}", layers.size(), operation_text(node)), node.shape.text(),
                node.parameters > 0 ? with_commas(static_cast<double>(node.parameters)) : "",
                node.is_linear() ? with_commas(graph.flops(node)) : "");
    }
    layers.push_back({{"operation", operation_text(node)},
                      {"inputs", node.inputs},
                      {"shape", {node.shape.height, node.shape.width, node.shape.channels}},
                      {"parameters", node.parameters},
                      {"flops", graph.flops(node)}});
  }
  return layers;
}

}  // namespace

int list_command(bool settings, bool json) {
  if (settings && json) throw InputError("--settings is printed as Markdown, and takes no --json");
  if (settings) {
    std::cout << settings_reference();
  } else if (json) {
    Json object{{"environments", environment_names()}};
    for (const Preset& preset : presets())
      object["presets"].push_back({{"name", preset.name}, {"summary", preset.summary()}});
    print_json(object);
  } else {
    std::cout << "Presets\n";
    for (const Preset& preset : presets())
      std::cout << "  " << std::left << std::setw(20) << preset.name << preset.summary() << '\n';
    std::cout << "Environments\n  " << join(environment_names()) << '\n';
  }
  return 0;
}

int describe_command(const Common& arguments) {
  const auto [target, source] = arguments.load_target();
  const ModelSpec spec = target.spec();
  const MemoryNeed memory =
      estimate_memory(target.settings, spec, episode_sizes(target.settings, source));
  const int64_t dynamics_parameters = spec.dynamics.parameters() + spec.reward.parameters();
  Json object{{"trainable_parameters",
               {{"representation", spec.representation.parameters()},
                {"dynamics", dynamics_parameters},
                {"prediction", spec.prediction.parameters()}}},
              {"flops",
               {{"representation", spec.representation.flops()},
                {"dynamics", spec.dynamics.flops() + spec.reward.flops()},
                {"prediction", spec.prediction.flops()}}},
              {"memory_bytes", std::round(memory.total())}};
  if (!arguments.json) {
    std::cout << target.settings.env.name << ": " << spaces_text(target.spaces) << "\n\n";
    print_row("", "output", "parameters", "FLOPs");
  }
  for (const Graph* graph : spec.graphs())
    object["layers"][graph->name] = describe_graph(*graph, !arguments.json);
  if (arguments.json) {
    print_json(object);
    return 0;
  }
  std::cout << "\nTrainable parameters: representation "
            << with_commas(static_cast<double>(spec.representation.parameters()))
            << ", dynamics with its reward head "
            << with_commas(static_cast<double>(dynamics_parameters)) << ", prediction "
            << with_commas(static_cast<double>(spec.prediction.parameters()))
            << ".\nA simulation takes " << with_commas(spec.simulation_flops())
            << " FLOPs.\nTraining needs about " << readable_bytes(memory.total()) << ": weights "
            << readable_bytes(memory.weights) << ", learner " << readable_bytes(memory.learner)
            << ", actors " << readable_bytes(memory.actors) << ", evaluation and reanalysis "
            << readable_bytes(memory.evaluation) << ", replay " << readable_bytes(memory.replay)
            << ", checkpoints " << readable_bytes(memory.checkpoint) << ", the program itself "
            << readable_bytes(memory.program) << ".\n";
  return 0;
}

}  // namespace muzero::cli
