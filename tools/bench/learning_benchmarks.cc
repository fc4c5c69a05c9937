#include <utility>

#include "agent/agreement.h"
#include "agent/backends.h"
#include "bench/benchmarks.h"
#include "bench/measuring.h"
#include "core/system.h"
#include "model/update_queue.h"
#include "run/memory.h"

namespace muzero {
namespace {

/// Makes a replay of at least `positions` random frames, moves and values.
Replay random_replay(const Settings& settings, const Spaces& spaces, int64_t positions) {
  constexpr int kEpisodeLength = 200;
  Replay replay(settings.replay, settings.targets.lookahead());
  Random random(0, Stream::check);
  std::vector<uint8_t> frame(spaces.frame_bytes());
  const int edges = spaces.action_vector_size() > 0 ? 1 : spaces.actions;
  const std::vector<float> policy(edges, 1 / static_cast<float>(edges));
  const std::vector<float> action_vector(spaces.action_vector_size());
  const std::vector<uint8_t> legal(spaces.actions, 1);
  for (int64_t number = 0; number * kEpisodeLength < positions; ++number) {
    Episode episode{.number = number, .ending = Ending::terminated};
    for (int move = 0; move < kEpisodeLength; ++move) {
      // A few bytes change with each move, as on a screen. Bytes below 64 also form small, finite
      // numbers when a frame is read as floats.
      for (int i = 0; i < 4; ++i)
        frame[random.below(static_cast<int>(frame.size()))] = random.below(64);
      episode.add(
          {.action = random.below(spaces.actions), .value = static_cast<float>(random.uniform())},
          frame, policy, legal, action_vector, action_vector);
      episode.add_rewards(spaces.players, static_cast<float>(random.uniform(0, 0.1)));
    }
    episode.player_values.resize(episode.rewards.size());
    episode.player_advantages.resize(episode.rewards.size());
    replay.add(episode);
    replay.trim();
  }
  return replay;
}

// This is small, so that training on one batch for a long time keeps the weights in their usual
// range.
constexpr double kBenchLearningRate = 1e-5;

void require_finite(double gradient_norm) {
  if (!std::isfinite(gradient_norm)) throw Error("the learner's gradients are not finite");
}

/// A batch from the replay, whose observations repeat `inputs`.
Batch random_rows(const Settings& settings, const ModelSpec& spec, const Replay& replay,
                  std::span<const float> inputs, ThreadPool& pool,
                  std::span<uint8_t> frame_memory = {}) {
  Batch batch = Sampler(spec, settings.targets, settings.train.batch_size, 0, frame_memory)
                    .sample(replay, 0, 0, pool);
  for (const int column :
       {spec.observation_column, spec.next_observation_column.value_or(spec.observation_column)}) {
    for (size_t i = 0; float& value : batch.column(column)) value = inputs[i++ % inputs.size()];
  }
  Random random(0, Stream::check);
  // Bytes below 64 also form small, finite numbers when a frame is read as floats.
  std::ranges::generate(frame_memory, [&] { return random.below(64); });
  return batch;
}

/// Times pipelined updates, as in training: each starts before the last one's results are read.
double queued_updates_per_second(UpdateQueue& queue, const std::vector<Batch>& batches,
                                 const std::vector<float>& statistics, double seconds) {
  constexpr int kUpdatesToSettle = 6;  // a CUDA graph is recorded after the first few
  int slot = 0;
  queue.start(slot, batches[slot], kBenchLearningRate, statistics);
  const auto update = [&] {
    const int earlier = std::exchange(slot, (slot + 1) % UpdateQueue::kSlots);
    queue.start(slot, batches[slot], kBenchLearningRate, statistics);
    require_finite(queue.finish(earlier).gradient_norm);
  };
  for (int i = 0; i < kUpdatesToSettle; ++i) update();
  const double rate = calls_per_second(seconds, update);
  queue.finish(slot);
  return rate;
}

}  // namespace

Measurement bench_learner(Settings settings, const Spaces& spaces, const EnvironmentSource* source,
                          const BenchOptions& options) {
  const int rows = settings.train.batch_size =
      std::max(options.batch.value_or(settings.train.batch_size), 2);
  const ModelSpec spec(settings.network, spaces, settings.targets.discount);
  const MemoryNeed need = estimate_memory(settings, spec);
  require_memory({.weights = need.weights, .learner = need.learner}, usable_memory());
  ThreadPool pool(settings.compute.thread_count());
  const std::unique_ptr<Learner> learner = make_learner(settings.compute, spec, settings.optimizer,
                                                        rows, settings.targets.unroll_steps, pool);
  learner->restore(LearnerState::starting_from(random_weights(spec.layout, 0)));
  settings.replay = {};
  const Replay replay = random_replay(settings, spaces, rows);
  constexpr int kMostPlayedRows = 128;
  // An environment's own observations matter, since their zeros are skipped.
  const std::vector<float> inputs =
      source != nullptr ? sample_inputs(*source, spec.input, std::min(rows, kMostPlayedRows))
                        : random_numbers(static_cast<size_t>(rows) * spec.input.size(), 0);
  double rate = 0;
  if (UpdateQueue* queue = learner->queue(rows)) {
    const std::vector batches{
        random_rows(settings, spec, replay, inputs, pool, queue->frame_memory(0)),
        random_rows(settings, spec, replay, inputs, pool, queue->frame_memory(1))};
    rate = queued_updates_per_second(*queue, batches, learner->statistics(), options.seconds);
  } else {
    const Batch batch = random_rows(settings, spec, replay, inputs, pool);
    std::vector<float> root_values(rows);
    rate = calls_per_second(options.seconds, [&] {
      learner->compute_gradients(batch, root_values);
      require_finite(learner->apply_gradients(kBenchLearningRate));
    });
  }
  return {rate, "updates/s", rows, rows * Unroll(spec, settings.targets.unroll_steps).flops()};
}

Measurement bench_replay(const Settings& settings, const Spaces& spaces,
                         const BenchOptions& options) {
  const int rows = options.batch.value_or(settings.train.batch_size);
  const ModelSpec spec(settings.network, spaces, settings.targets.discount);
  Settings filled = settings;
  filled.train.env_steps = settings.replay.capacity;
  require_memory({.replay = estimate_memory(filled, spec).replay}, usable_memory());
  ThreadPool pool(settings.compute.thread_count());
  Replay replay = random_replay(settings, spaces, settings.replay.capacity);
  Sampler sampler(spec, settings.targets, rows);
  const std::vector<float> root_values = random_numbers(rows, 0);
  int64_t update = 0;
  const double batches = calls_per_second(options.seconds, [&] {
    sampler.sample(replay, 0, update++, pool);
    sampler.report(root_values, replay);
  });
  return {batches * rows, "draws/s", rows};
}

}  // namespace muzero
