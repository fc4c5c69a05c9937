#include "run/memory.h"

#include "agent/planner.h"
#include "core/codec.h"
#include "core/system.h"
#include "core/text.h"
#include "model/unroll.h"
#include "simd/simd_model.h"

namespace muzero {
namespace {

double floats(auto count) { return sizeof(float) * static_cast<double>(count); }

/// One row's activations when none is kept for gradients: a layer's input, output and residual.
double inference_bytes(const Graph& graph) {
  int largest = 0;
  for (const Node& node : graph.nodes) largest = std::max(largest, node.shape.size());
  return 3 * floats(largest);
}

double program_bytes(const Settings& settings) {
  // What each holds once it has been loaded and used, on x86-64 Linux.
  constexpr double kEngine = 17e6;
  constexpr double kPythonWithPyTorch = 250e6;
  constexpr double kPythonWithGymnasium = 53e6;

  double bytes = kEngine;
  // An environment may import anything, and has done so by now.
  if (EnvironmentName(settings.env.name).in_python()) {
    bytes += std::max(resident_bytes(), kPythonWithGymnasium) +
             settings.env.workers * kPythonWithGymnasium;
  }
  return bytes + (settings.compute.uses_torch() ? kPythonWithPyTorch : 0);
}

double weights_bytes(const Settings& settings, const ModelSpec& spec) {
  // Parameters, gradients, two moments; the actors' and the best weights; two sets of four
  // while a checkpoint is gathered and written.
  constexpr double kCopies = 14;
  // The SIMD learner packs them both ways, and each further thread has gradients of its own.
  const int learners_copies =
      !settings.compute.learns_with_torch() ? 1 + settings.compute.thread_count() : 0;
  // The actors, evaluation and reanalysis each have a model.
  const int models = settings.reanalyses() ? 3 : 2;
  return floats(spec.layout.parameters) * (kCopies + learners_copies) +
         (!settings.compute.acts_with_torch() ? models * simd_model_bytes(spec) : 0);
}

double learner_bytes(const Settings& settings, const ModelSpec& spec) {
  const Unroll unroll(spec, settings.targets.unroll_steps);
  double batch = 0;
  for (const Column& column : spec.columns)
    batch += floats(column.width) * spec.entries(column.per, unroll.moves);
  // Calls with a gradient keep every value. The gradients themselves, and the values of the other
  // calls, are held a few at a time.
  double activations = 0;
  double transient = 0;
  for (const Call& call : unroll.calls) {
    if (call.with_gradient) activations += call.steps() * floats(call.graph->activations());
    transient = std::max(transient, call.steps() * inference_bytes(*call.graph));
  }
  const bool on_host = settings.compute.on_cpu() || !settings.compute.learns_with_torch();
  return settings.train.batch_size * (batch + (on_host ? activations + transient : 0));
}

/// The searches of that many games, spread over the threads.
double search_bytes(const Settings& settings, const SearchSettings& search, const ModelSpec& spec,
                    double games) {
  // A thread has up to three evaluators, which take rows in blocks of a million floats a layer.
  constexpr double kMostWorkspace = 3 * 3 * 4e6;
  const int samples = samples_for(spec, search);
  const double trees = Search::bytes_per_tree(search, samples > 0 ? samples : spec.policy_width());
  const double bytes = games * (trees + 2 * floats(spec.input.size()));
  if (settings.compute.acts_with_torch() && settings.compute.device != "cpu") return bytes;
  const double latents = (search.simulations + 1.0) *
                         floats(spec.real_rules() ? 0 : spec.latent().size() + spec.memory_size());
  double workspaces = 0;
  for (const Graph* graph : {&spec.representation, &spec.dynamics, &spec.prediction})
    workspaces +=
        std::min(games * inference_bytes(*graph), settings.compute.thread_count() * kMostWorkspace);
  return bytes + games * latents + workspaces;
}

double playing_bytes(const Settings& settings, const SearchSettings& search, const ModelSpec& spec,
                     double games) {
  const EnvironmentType* type = EnvironmentName(settings.env.name).type;
  return search_bytes(settings, search, spec, games) +
         (type != nullptr ? games * type->bytes_per_game : 0);
}

double evaluation_bytes(const Settings& settings, const ModelSpec& spec) {
  // Evaluation plays this many games on a thread, and reanalysis searches two such batches.
  constexpr double kBatch = 48;
  const double games = kBatch * settings.compute.thread_count();
  return playing_bytes(settings, settings.search, spec,
                       std::min<double>(settings.eval.episodes, games)) +
         (settings.reanalyses()
              ? search_bytes(settings, settings.self_play_search(), spec, 2 * games)
              : 0);
}

void add_replay(const Settings& settings, const ModelSpec& spec, const EpisodeSizes& sizes,
                MemoryNeed& need) {
  // Its node in the replay's map, and the allocator's headers on that and on its vectors.
  constexpr double kEpisodeBytes = sizeof(Episode) + 150;
  // A checkpoint holds what it is writing, a message of it and the transport's copy of that.
  constexpr double kCheckpointCopies = 3;
  constexpr double kChunkBytes = 64 << 20;
  const int samples = samples_for(spec, settings.search);
  const bool prioritized = settings.replay.priority_exponent > 0;
  const auto capacity = static_cast<double>(settings.replay.capacity);
  const double targets =
      sizeof(Move) + floats(spec.players * (spec.values_each_player() ? 3 : 1)) +
      floats(samples > 0 ? samples * (2 + spec.actions.vector_size()) : spec.actions.count);
  const double position = targets + spec.actions.count / 8.0 +
                          sizes.compression * static_cast<double>(spec.input.frame_bytes()) +
                          sizes.ends_per_move * kEpisodeBytes;
  const double positions = std::min({capacity, static_cast<double>(settings.train.env_steps),
                                     1e6 * settings.replay.memory_mb / position});
  need.replay = positions * position + capacity * (prioritized ? 48 : 16);
  // Episodes go a chunk at a time, but priorities and reanalysed targets all at once.
  const double changing =
      (prioritized ? sizeof(double) : 0) + (settings.reanalyses() ? targets : 0);
  need.checkpoint =
      kCheckpointCopies * (std::min(positions * position, kChunkBytes) + positions * changing);
}

}  // namespace

EpisodeSizes measure_episodes(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 400;
  double moves = 0;
  double ends = 0;
  double raw = 0;
  double stored = 0;
  play_at_random(source, kMoves, limits, [&](const TimeStep& step) {
    ++(step.outcome.ended() ? ends : moves);
    std::string compressed;
    append_compressed(step.frame, compressed);
    raw += static_cast<double>(step.frame.size());
    stored += static_cast<double>(compressed.size());
  });
  return {stored / std::max(raw, 1.0), ends / std::max(moves, 1.0)};
}

MemoryNeed estimate_memory(const Settings& settings, const ModelSpec& spec,
                           const EpisodeSizes& sizes) {
  MemoryNeed need{
      .weights = weights_bytes(settings, spec),
      .learner = learner_bytes(settings, spec),
      .actors = playing_bytes(settings, settings.self_play_search(), spec, settings.actor.games),
      .evaluation = evaluation_bytes(settings, spec),
      .program = program_bytes(settings)};
  add_replay(settings, spec, sizes, need);
  return need;
}

void require_memory(const MemoryNeed& need, double available) {
  if (need.total() <= available) return;
  throw InputError(fmt::format(
      "this run needs about {} of memory, and there is {}. The learner takes {} (lower "
      "train.batch_size), the replay and its checkpoints {} (replay.memory_mb, replay.capacity), "
      "the actors and evaluation {} (actor.games, eval.episodes, search.simulations), the weights "
      "{} and the program itself {}",
      readable_bytes(need.total()), readable_bytes(available), readable_bytes(need.learner),
      readable_bytes(need.replay + need.checkpoint), readable_bytes(need.actors + need.evaluation),
      readable_bytes(need.weights), readable_bytes(need.program)));
}

void require_memory_to_train(const Settings& settings, const ModelSpec& spec,
                             const EnvironmentSource& source, const ProbeLimits& limits,
                             bool as_rank) {
  const auto need_with = [&](const EpisodeSizes& sizes) {
    MemoryNeed need = estimate_memory(settings, spec, sizes);
    if (!as_rank) return need;
    need.actors = 0;
    need.learner /= settings.cluster.learners;
    need.replay /= settings.cluster.learners;
    return need;
  };
  // Measuring an environment takes time, so it is skipped if even the worst case fits.
  const double available = usable_memory();
  if (need_with({.compression = 1, .ends_per_move = 1}).total() <= available) return;
  require_memory(need_with(source.has_games ? measure_episodes(source, limits) : EpisodeSizes()),
                 available);
}

}  // namespace muzero
