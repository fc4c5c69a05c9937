#include "replay/sampler.h"

#include "core/trace.h"

namespace muzero {
namespace {

/// Prefetches what write_row will read, so that the cache misses of a large replay overlap.
void prefetch(const Replay::Draw& draw, int lookahead) {
  const Episode& episode = *draw.episode;
  const int end = std::min(draw.move + lookahead + 1, episode.length());
  for (int at = std::max(draw.move - 1, 0); at < end; at += 2)
    __builtin_prefetch(&episode.moves[at]);
  __builtin_prefetch(episode.policy(draw.move).data());
  constexpr size_t kFloatsInCacheLine = 16;
  const size_t players = episode.players();
  for (size_t at = draw.move * players; at < end * players; at += kFloatsInCacheLine)
    __builtin_prefetch(&episode.rewards[at]);
  __builtin_prefetch(episode.frames.data() + episode.frames.size() * draw.move / episode.length());
}

}  // namespace

Sampler::Sampler(const ModelSpec& spec, const TargetSettings& settings, int rows, int first_row,
                 std::span<uint8_t> frame_memory)
    : spec_(spec),
      settings_(settings),
      first_row_(first_row),
      batch_(spec, rows, settings.unroll_steps, frame_memory),
      draws_(rows),
      randoms_(rows) {}

const Batch& Sampler::sample(const Replay& replay, uint64_t seed, int64_t update,
                             ThreadPool& pool) {
  const int64_t rows_per_task = (batch_.rows() + pool.size() - 1) / pool.size();
  pool.for_ranges(batch_.rows(), rows_per_task, [&](int64_t begin, int64_t end) {
    const PhaseScope scope(Phase::replay);
    for (int64_t row = begin; row < end; ++row) {
      randoms_[row] = Random(seed, Stream::sample, update, first_row_ + row);
      draws_[row] = replay.draw_to_learn(randoms_[row]);
    }
    for (int64_t row = begin; row < end; ++row) prefetch(draws_[row], settings_.lookahead());
  });
  const double scale =
      batch_.rows() * std::ranges::max(draws_, {}, &Replay::Draw::importance).importance;
  pool.for_ranges(batch_.rows(), rows_per_task, [&](int64_t begin, int64_t end) {
    const PhaseScope scope(Phase::replay);
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      const Replay::Draw& draw = draws_[row];
      write_row(*draw.episode, draw.move, spec_, settings_,
                static_cast<float>(draw.importance / scale), randoms_[row], row, batch_, update);
    }
  });
  return batch_;
}

void Sampler::report(std::span<const float> root_values, Replay& replay) const {
  const PhaseScope scope(Phase::replay);
  const std::span<const float> targets = batch_.column("value");
  for (int row = 0; row < batch_.rows(); ++row) {
    replay.set_error(draws_[row].position, root_values[row] - targets[row]);
  }
}

}  // namespace muzero
