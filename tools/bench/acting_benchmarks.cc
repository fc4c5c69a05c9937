#include <numeric>

#include "agent/backends.h"
#include "bench/benchmarks.h"
#include "bench/measuring.h"
#include "core/codec.h"
#include "core/system.h"
#include "core/text.h"
#include "model/graph_builder.h"
#include "model/safetensors.h"
#include "run/memory.h"
#include "selfplay/actor.h"
#include "simd/program.h"

namespace muzero {
namespace {

/// A network with random weights, on the back end that the settings choose.
struct RandomModel {
  RandomModel(const Settings& settings, const Spaces& spaces, int64_t games)
      : spec(settings.network, spaces, settings.targets.discount),
        pool(settings.compute.actors_have_own_threads() ? 1 : settings.compute.thread_count()) {
    MemoryNeed need = estimate_memory(settings, spec);
    need.actors *= static_cast<double>(games) / settings.actor.games;
    require_memory({.weights = need.weights, .actors = need.actors}, usable_memory());
    weights = random_weights(spec.layout, settings.train.seed);
    model = make_model(settings.compute, spec, pool);
    model->load(weights);
  }

  ModelSpec spec;
  ThreadPool pool;
  Weights weights;
  std::unique_ptr<Model> model;
};

void require_plain_model(const Settings& settings, const Spaces& spaces) {
  if (settings.network.real_rules || settings.network.chance != Chance::none ||
      settings.search.samples > 0 || spaces.action_vector_size() > 0) {
    throw InputError("real rules, chance and sampled actions are timed by bench selfplay");
  }
}

int default_batch(const Settings& settings) { return settings.compute.device == "cpu" ? 48 : 1024; }

/// An evaluator whose first slots hold roots.
struct Roots {
  Roots(const RandomModel& network, int rows, int slots, int seed)
      : evaluator(network.model->evaluator(rows, slots)),
        predictions(network.spec.predictions(rows)) {
    evaluator->initial(
        rows, random_numbers(static_cast<size_t>(rows) * network.spec.input.size(), seed).data(),
        predictions);
  }

  std::unique_ptr<Evaluator> evaluator;
  Predictions predictions;
};

void export_for_peers(const RandomModel& network, const Roots& roots, const Path& path) {
  WeightLayout layout = network.spec.layout;
  Weights weights = network.weights;
  const int64_t rows = std::ssize(roots.predictions.value);
  std::vector<float> latents;
  for (int row = 0; row < rows; ++row)
    std::ranges::copy(roots.evaluator->latent(row), std::back_inserter(latents));
  for (const auto& [name, values] : {std::pair("roots.latent", latents),
                                     {"roots.logits", roots.predictions.logits},
                                     {"roots.value", roots.predictions.value}}) {
    layout.add(name, {rows, std::ssize(values) / rows}, Role::running_mean);
    weights.statistics.insert(weights.statistics.end(), values.begin(), values.end());
  }
  if (std::filesystem::exists(path))
    throw InputError(fmt::format("--export would overwrite {}", path.string()));
  write_atomically(path, to_safetensors(layout, weights, {}));
}

/// Runs task(thread) on every thread, again and again, and returns their calls a second in all.
template <class Task>
double rate_over_threads(ThreadPool& pool, double seconds, const Task& task) {
  std::vector<double> rates(pool.size());
  pool.for_each(pool.size(),
                [&](int i) { rates[i] = calls_per_second(seconds, [&] { task(i); }); });
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}

}  // namespace

Measurement bench_search(const Settings& settings, const Spaces& spaces,
                         const BenchOptions& options) {
  require_plain_model(settings, spaces);
  const int trees = options.batch.value_or(default_batch(settings));
  RandomModel network(settings, spaces, int64_t{trees} * settings.compute.thread_count());
  struct Searcher {
    Roots roots;
    std::unique_ptr<Search> search;
    std::vector<Random> noise;
  };
  std::vector<Searcher> searchers;
  for (int i = 0; i < network.pool.size(); ++i) {
    searchers.push_back({Roots(network, trees, Search::slots(settings.search, trees), i),
                         Search::create(settings.search, spaces.actions, trees),
                         {}});
    for (int tree = 0; tree < trees; ++tree)
      searchers[i].noise.emplace_back(settings.train.seed, Stream::move, i, tree);
  }
  if (!options.export_to.empty()) export_for_peers(network, searchers[0].roots, options.export_to);
  const auto search = [&](int i) {
    Searcher& own = searchers[i];
    return own.search->run(*own.roots.evaluator, trees, own.roots.predictions, {}, own.noise);
  };

  std::string visits;
  for (const SearchResult& result : search(0)) visits += bytes_of(result.visits);
  const double simulations = static_cast<double>(trees) * settings.search.simulations;
  const double rate = simulations * rate_over_threads(network.pool, options.seconds, search);

  // The phases are timed in a separate pass, since reading the clock would lower the rate.
  const PhaseRecording recording;
  int searches = 0;
  for (const Stopwatch stopwatch; searches == 0 || stopwatch.seconds() < options.seconds / 10;
       ++searches)
    search(0);
  const PhaseSeconds phases = recording.seconds();
  const double in_tree =
      phases[static_cast<size_t>(Phase::select)] + phases[static_cast<size_t>(Phase::backup)];
  return {rate,
          "simulations/s",
          trees,
          network.spec.simulation_flops(),
          sha256({visits}).substr(0, 16),
          in_tree / (searches * simulations)};
}

Measurement bench_recurrent_step(const Settings& settings, const Spaces& spaces,
                                 const BenchOptions& options) {
  require_plain_model(settings, spaces);
  const int rows = options.batch.value_or(default_batch(settings));
  RandomModel network(settings, spaces, int64_t{rows} * settings.compute.thread_count());
  std::vector<Roots> roots;
  roots.reserve(network.pool.size());
  for (int i = 0; i < network.pool.size(); ++i) roots.emplace_back(network, rows, 2 * rows, i);
  std::vector<int> parents(rows), actions(rows), children(rows);
  for (int row = 0; row < rows; ++row) {
    parents[row] = row;
    actions[row] = row % spaces.actions;
    children[row] = rows + row;
  }
  const double calls = rate_over_threads(network.pool, options.seconds, [&](int i) {
    roots[i].evaluator->recurrent(parents, actions, children, roots[i].predictions);
  });
  return {calls * rows, "passes/s", rows, network.spec.simulation_flops()};
}

Measurement bench_graph(const GraphFile& file, const ComputeSettings& compute,
                        const BenchOptions& options) {
  WeightLayout layout;
  const Graph graph = build_graph(file.input, file.layers, layout);
  constexpr double kFlopsPerCall = 1e9;
  const int rows = options.batch.value_or(
      static_cast<int>(std::clamp(kFlopsPerCall / (1 + graph.flops()), 1.0, 48.0)));
  const double floats = static_cast<double>(layout.parameters + Program::packed_size(graph)) +
                        rows * static_cast<double>(graph.activations());
  if (sizeof(float) * floats > usable_memory()) {
    throw InputError(fmt::format("this network needs about {} of memory, and there is {}",
                                 readable_bytes(sizeof(float) * floats),
                                 readable_bytes(usable_memory())));
  }
  ThreadPool pool(compute.thread_count());
  Program program(graph, kernels_for(compute), true);
  program.load(random_weights(layout, 0), &pool);
  Program::Workspace workspace(program, rows);
  const std::vector<float> inputs =
      random_numbers(static_cast<size_t>(rows) * graph.operands[0].size, 0);
  const double calls = calls_per_second(options.seconds, [&] {
    const PhaseScope scope(Phase::network);
    program.run({rows, inputs.data()}, workspace, &pool);
  });
  return {calls * rows, "passes/s", rows, graph.flops()};
}

Measurement bench_selfplay(Settings settings, const EnvironmentSource& source,
                           const BenchOptions& options) {
  const int games = settings.actor.games =
      options.batch.value_or(default_batch(settings) * settings.compute.thread_count());
  RandomModel network(settings, source.spaces, games);
  Actors actors(settings.self_play(), source,
                {network.spec, *network.model, settings.self_play_search()}, {0, games},
                Actors::count_for(settings.self_play(), source, games, false), network.pool);
  const double rounds = calls_per_second(options.seconds, [&] {
    network.pool.for_each(actors.size(), [&](int i) { actors[i].play_round(1, 0); });
  });
  const double simulations = settings.self_play_search().simulations;
  return {rounds * games * settings.actor.moves_per_round * simulations, "simulations/s", games,
          network.spec.simulation_flops() + network.spec.representation.flops() / simulations};
}

double measure_peak(int threads) {
  constexpr int kRepeats = 100'000;
  const Kernels& kernels = default_kernels();
  ThreadPool pool(threads);
  double best = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    best = std::max(best,
                    rate_over_threads(pool, 0.025, [&](int) { kernels.run_peak_flops(kRepeats); }));
  }
  return best * kernels.run_peak_flops(kRepeats);
}

}  // namespace muzero
