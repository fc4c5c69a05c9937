#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/agreement.h"
#include "agent/backends.h"
#include "agent/snapshot.h"
#include "cli/commands.h"
#include "cli/python_handover.h"
#include "config/presets.h"
#include "core/system.h"
#include "core/text.h"
#include "env/checks.h"
#include "run/memory.h"
#include "run/run_folder.h"
#include "simd/simd_model.h"

namespace muzero::cli {
namespace {

/// The weights are empty unless the target has some. Stored weights need no environment.
std::pair<Snapshot, std::optional<EnvironmentSource>> load_target(const Common& arguments) {
  const std::string& target = arguments.target;
  if (!names_weights(target)) {
    const auto [settings, source] = prepare(arguments.recipe(), [](const std::string&) {});
    return {{settings, source.spaces}, source};
  }
  if (RunFolder::holds_run(target) &&
      !std::filesystem::exists(Path(target) / "latest.safetensors")) {
    Settings settings = RunFolder::stored_settings(target);
    arguments.apply_to(settings);
    const EnvironmentSource source = arguments.open_stored(settings);
    return {{settings, source.spaces}, source};
  }
  Snapshot snapshot = load_snapshot(target);
  const Settings trained = snapshot.settings;
  arguments.apply_to(snapshot.settings);
  require_same_network(snapshot.settings, trained, target);
  return {snapshot, std::nullopt};
}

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

/// Appends one comparison to `checks`.
void compare(const ModelSpec& spec, const Model& tested, const Model& reference,
             std::span<const float> inputs, const std::string& evaluator, const char* weights,
             Json& checks) {
  const std::vector<Disagreement> errors = compare_models(spec, tested, reference, inputs);
  const Disagreement worst = std::ranges::max(errors, {}, &Disagreement::error);
  checks.push_back({{"evaluator", evaluator},
                    {"weights", weights},
                    {"worst_tensor", worst.tensor},
                    {"error", std::min(worst.error, 1e300)},
                    {"passed", worst.error <= kAgreementTolerance}});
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
  const auto [target, source] = load_target(arguments);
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

int check_command(const Common& arguments) {
  auto [target, opened] = load_target(arguments);
  const ModelSpec spec = target.spec();
  const EnvironmentSource source = opened ? *opened : arguments.open_stored(target.settings);
  require_same_spaces(target.spaces, source.spaces, arguments.target);
  if (!has_torch_backend() && has_python_package()) throw NeedsPyTorch();
  std::vector<std::string> findings =
      check_environment(source, probe_limits(target.settings.actor.games, std::nullopt, nullptr));
  if (const std::string problem = check_action_bounds(source.spaces); !problem.empty())
    findings.push_back(problem);
  if (!arguments.json) {
    std::cout << target.settings.env.name << " keeps to its spaces: " << spaces_text(source.spaces)
              << '\n';
    for (const std::string& finding : findings) std::cout << "  " << finding << '\n';
  }
  const std::string device = arguments.device.empty() ? "cpu" : arguments.device;
  // A card that was asked for is never skipped: without PyTorch, that is an error below.
  if (device == "cpu" && (!has_torch_backend() || !torch_backend().installed())) {
    if (arguments.json)
      print_json({{"passed", true}, {"environment", findings}, {"checks", Json::array()}});
    std::cerr << "warning: the check needs muzero's Python package and PyTorch, so only the "
                 "environment was checked\n";
    return 0;
  }
  constexpr double kFlopsToSpend = 2e10;
  const double row_flops = spec.representation.flops() + kAgreementSteps * spec.simulation_flops();
  const std::vector<float> inputs = sample_inputs(
      source, spec.input, static_cast<int>(std::clamp(kFlopsToSpend / row_flops, 2.0, 50.0)));

  const TorchBackend& torch = torch_backend();
  torch.require_device(device);
  ThreadPool pool(arguments.threads.value_or(usable_cores()));
  const std::unique_ptr<Model> reference = torch.make_model(spec, {.threads = pool.size()});
  std::vector<std::pair<const char*, Weights>> weight_sets{
      {"random", random_weights(spec.layout, 0)}};
  if (!target.weights.parameters.empty())
    weight_sets.emplace_back("trained", std::move(target.weights));
  Json checks = Json::array();
  for (const auto& [name, weights] : weight_sets) {
    reference->load(weights);
    const auto check = [&](const std::unique_ptr<Model>& model, const std::string& evaluator) {
      model->load(weights);
      compare(spec, *model, *reference, inputs, evaluator, name, checks);
    };
    for (const Kernels* kernels : supported_kernels())
      check(make_simd_model(spec, &pool, *kernels), kernels->name);
    if (device != "cpu")
      check(torch.make_model(spec,
                             {.device = device, .cuda_graph = target.settings.compute.cuda_graph}),
            device);
  }

  const bool passed =
      std::ranges::all_of(checks, [](const Json& check) { return check["passed"].get<bool>(); });
  if (arguments.json) {
    print_json({{"passed", passed},
                {"tolerance", kAgreementTolerance},
                {"environment", findings},
                {"checks", checks}});
  } else {
    for (const Json& check : checks) {
      std::cout << std::left << std::setw(8) << check["evaluator"].get<std::string>()
                << std::setw(8) << check["weights"].get<std::string>()
                << "weights: " << (check["passed"].get<bool>() ? "agrees" : "DISAGREES")
                << " with PyTorch, to " << std::setprecision(2) << check["error"].get<double>()
                << " of the largest " << check["worst_tensor"].get<std::string>() << '\n';
    }
  }
  if (!passed)
    std::cerr << "muzero: an evaluator differs from PyTorch by more than " << kAgreementTolerance
              << '\n';
  return passed ? 0 : 1;
}

}  // namespace muzero::cli
