#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/backends.h"
#include "bench/benchmarks.h"
#include "cli/commands.h"
#include "core/text.h"
#include "simd/kernels.h"

namespace muzero::cli {
namespace {

/// Runs the benchmark. If it uses a network, `compute` is set to the settings that it ran with.
Measurement measure(const BenchArguments& arguments, ComputeSettings& compute) {
  const int threads = compute.threads;
  const std::string& work = arguments.target;
  const BenchOptions options{arguments.batch, arguments.seconds, arguments.export_to};
  if (!arguments.export_to.empty() && work != "search")
    throw InputError("--export belongs to bench search");
  if (work == "sampler" && threads > 1) throw InputError("the sampler works on one thread");
  if (work == "sampler") return bench_sampler(options);
  if (work == "maze") return bench_mazes(threads, options);
  if (const std::optional<GraphFile> file = load_graph_file(arguments.net)) {
    if (work != "network")
      throw InputError(arguments.net + " is a lone network: only bench network takes it");
    const Settings unchanged{.compute = compute};
    Settings settings = unchanged;
    arguments.apply_to(settings);
    const auto is_precision = [](const std::string& key) { return key == "train.precision"; };
    if (arguments.actions || settings.compute.uses_torch() ||
        !std::ranges::all_of(differences(settings, unchanged), is_precision)) {
      throw InputError(
          "a lone network runs on the SIMD evaluator, and takes no --actions, no --device, and no "
          "--set but train.precision=float32 or int16");
    }
    compute = settings.compute;
    return bench_graph(*file, compute, options);
  }

  auto [settings, given_spaces] = load_workload(arguments.net, work == "learner");
  settings.compute.threads = threads;
  arguments.apply_to(settings);
  compute = settings.compute;
  if (settings.search.simulations < 1)
    throw InputError("search.simulations must be at least 1 to measure");
  if (arguments.actions && (!given_spaces || work == "selfplay"))
    throw InputError("--actions cannot change a real environment's actions");
  if (work == "selfplay")
    return bench_selfplay(settings, open_environment(settings.env, arguments.python), options);
  const EnvironmentSource source = given_spaces ? EnvironmentSource{*given_spaces}
                                                : open_environment(settings.env, arguments.python);
  Spaces spaces = source.spaces;
  spaces.actions = arguments.actions.value_or(spaces.actions);
  if (work == "search") return bench_search(settings, spaces, options);
  if (work == "learner")
    return bench_learner(settings, spaces, given_spaces ? nullptr : &source, options);
  if (work == "replay") return bench_replay(settings, spaces, options);
  return bench_recurrent_step(settings, spaces, options);
}

}  // namespace

int bench_command(const BenchArguments& arguments) {
  ComputeSettings compute{.threads = arguments.threads.value_or(1)};
  TraceFile trace(arguments.trace);
  const Measurement result = measure(arguments, compute);
  const int threads = compute.thread_count();
  record_counter(result.unit, result.rate);
  trace.write();
  const double gflops = result.rate * result.flops / 1e9;
  const double peak = measure_peak(threads) / 1e9;
  const char* precision = name_of(chosen_precision(compute));
  if (arguments.json) {
    Json object{{"rate", result.rate}, {"unit", result.unit},      {"batch", result.batch},
                {"threads", threads},  {"device", compute.device}, {"simd", default_kernels().name},
                {"gflops", gflops},    {"cpu_peak_gflops", peak}};
    if (result.flops > 0) object["precision"] = precision;
    if (result.tree_seconds)
      object.update(
          {{"signature", result.signature}, {"tree_seconds_per_simulation", *result.tree_seconds}});
    print_json(object);
    return 0;
  }
  const bool uses_network = arguments.target != "maze" && arguments.target != "sampler";
  const std::string title =
      uses_network ? arguments.target + " " + arguments.net : arguments.target;
  const std::string rate =
      result.rate < 100 ? fmt::format("{:.2f}", result.rate) : with_commas(result.rate);
  std::cout << fmt::format("{}, batch {}, {} {}: {} {}\n", title, result.batch, threads,
                           threads == 1 ? "thread" : "threads", rate, result.unit);
  if (result.flops > 0) {
    std::cout << fmt::format(
        "{:.1f} GFLOP/s of direct arithmetic, in {}; the CPU's measured peak in float32 is {:.1f} "
        "({})\n",
        gflops, precision, peak, default_kernels().name);
  }
  if (result.tree_seconds) {
    std::cout << fmt::format("The tree takes {:.3f} µs a simulation. Signature {}\n",
                             1e6 * *result.tree_seconds, result.signature);
  }
  return 0;
}

}  // namespace muzero::cli
