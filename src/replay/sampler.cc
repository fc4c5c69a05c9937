#include "replay/sampler.h"

#include "core/trace.h"

namespace muzero {
namespace {

void write_input(const Episode& episode, int move, const InputLayout& layout, float* row) {
  thread_local std::vector<uint8_t> frames;
  thread_local std::vector<InputLayout::Moment> moments;
  const size_t bytes = layout.frame_bytes();
  frames.resize(layout.history() * bytes);
  moments.assign(layout.history(), {});
  for (int i = layout.history() - 1, at = move; i >= 0 && at >= 0; --i, --at) {
    episode.read_frame(at, {&frames[i * bytes], bytes});
    moments[i] = {&frames[i * bytes], at > 0 ? episode.moves[at - 1].action : -1};
  }
  layout.write(moments, row);
}

/// Asks early for what write_row will read, so that the cache misses of a large replay overlap.
void prefetch(const Replay::Draw& draw, int lookahead, size_t actions) {
  const Episode& episode = *draw.episode;
  const int end = std::min(draw.move + lookahead + 1, episode.length());
  for (int at = std::max(draw.move - 1, 0); at < end; at += 2)
    __builtin_prefetch(&episode.moves[at]);
  __builtin_prefetch(&episode.policies[draw.move * actions]);
  __builtin_prefetch(episode.frames.data() + episode.frames.size() * draw.move / episode.length());
}

}  // namespace

void write_row(const Episode& episode, int move, const Network& network,
               const TargetSettings& settings, float weight, Random& random, int row,
               Batch& batch) {
  write_input(episode, move, network.input,
              &batch.inputs[static_cast<size_t>(row) * network.input.size()]);
  const size_t actions = network.actions;
  const float unrolled_weight = weight / static_cast<float>(settings.unroll_steps);
  for (int step = 0; step <= settings.unroll_steps; ++step) {
    const size_t entry = step * batch.rows + row;
    const int at = move + step;
    const bool played = at < episode.length();
    // Past a true end all is known to be zero. Past a time limit nothing is known.
    const bool known = played || episode.ending == Ending::terminated;
    const float step_weight = step == 0 ? weight : unrolled_weight;

    batch.value.values[entry] =
        played ? episode.value_target(at, settings.td_steps, static_cast<float>(settings.discount))
               : 0;
    batch.value.weights[entry] =
        known ? step_weight * static_cast<float>(settings.value_weight) : 0;
    batch.policy.weights[entry] = played ? step_weight : 0;
    std::copy_n(&episode.policies[std::min(at, episode.length() - 1) * actions], actions,
                &batch.policy.values[entry * actions]);
    if (step == settings.unroll_steps) break;

    batch.actions[entry] = played ? episode.moves[at].action : random.below(network.actions);
    batch.reward.values[entry] = played ? episode.moves[at].reward : 0;
    batch.reward.weights[entry] =
        known ? unrolled_weight * static_cast<float>(settings.reward_weight) : 0;
    if (!network.predicts_turn()) continue;
    const bool followed = at + 1 < episode.length();
    const bool passes = followed && episode.moves[at + 1].player != episode.moves[at].player;
    batch.turn.values[2 * entry] = passes ? 0 : 1;
    batch.turn.values[2 * entry + 1] = passes ? 1 : 0;
    batch.turn.weights[entry] = followed ? unrolled_weight : 0;
  }
}

Sampler::Sampler(const Network& network, const TargetSettings& settings, int rows)
    : network_(network),
      settings_(settings),
      batch_(network, rows, settings.unroll_steps),
      draws_(rows),
      randoms_(rows) {}

const Batch& Sampler::sample(const Replay& replay, uint64_t seed, int64_t update,
                             ThreadPool& pool) {
  const int64_t rows_per_task = (batch_.rows + pool.size() - 1) / pool.size();
  pool.for_ranges(batch_.rows, rows_per_task, [&](int64_t begin, int64_t end) {
    const TraceScope scope(Phase::replay);
    for (int64_t row = begin; row < end; ++row) {
      randoms_[row] = Random(seed, Stream::sample, update, row);
      draws_[row] = replay.draw(randoms_[row]);
    }
    for (int64_t row = begin; row < end; ++row)
      prefetch(draws_[row], settings_.lookahead(), network_.actions);
  });
  const double scale =
      batch_.rows * std::ranges::max(draws_, {}, &Replay::Draw::importance).importance;
  pool.for_ranges(batch_.rows, rows_per_task, [&](int64_t begin, int64_t end) {
    const TraceScope scope(Phase::replay);
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      const Replay::Draw& draw = draws_[row];
      write_row(*draw.episode, draw.move, network_, settings_,
                static_cast<float>(draw.importance / scale), randoms_[row], row, batch_);
    }
  });
  return batch_;
}

void Sampler::report(std::span<const float> root_values, Replay& replay) const {
  const TraceScope scope(Phase::replay);
  for (int row = 0; row < batch_.rows; ++row) {
    replay.set_error(draws_[row].position, root_values[row] - batch_.value.values[row]);
  }
}

}  // namespace muzero
