#include "replay/targets.h"

#include <algorithm>
#include <cstring>

namespace muzero {
namespace {

/// Shifts each image, repeating its edge, and scales its brightness.
void augment(const InputLayout& layout, const TargetSettings& settings, Random random, float* row) {
  if (settings.augment_shift == 0 && settings.augment_intensity == 0) return;
  thread_local std::vector<float> original;
  const int down = random.below(2 * settings.augment_shift + 1) - settings.augment_shift;
  const int across = random.below(2 * settings.augment_shift + 1) - settings.augment_shift;
  const auto brightness =
      static_cast<float>(1 + settings.augment_intensity * std::clamp(random.normal(), -2.0, 2.0));
  for (size_t part = 0; part < layout.shapes().size(); row += layout.shapes()[part++].size()) {
    const Shape& shape = layout.shapes()[part];
    if (shape.pixels() == 1) continue;
    const int seen = layout.history() *
                     static_cast<int>(layout.scalings()[part].mean.size());  // the rest are actions
    original.assign(row, row + shape.size());
    for (int pixel = 0; pixel < shape.pixels(); ++pixel) {
      const int from = std::clamp(pixel / shape.width + down, 0, shape.height - 1) * shape.width +
                       std::clamp(pixel % shape.width + across, 0, shape.width - 1);
      for (int c = 0; c < seen; ++c)
        row[pixel * shape.channels + c] = brightness * original[from * shape.channels + c];
    }
  }
}

class RowWriter {
 public:
  RowWriter(const Episode& episode, const ModelSpec& spec, const TargetSettings& settings,
            Random& random, int row, Batch& batch, int64_t updates)
      : episode_(episode),
        spec_(spec),
        settings_(settings),
        random_(random),
        row_(row),
        batch_(batch),
        updates_(updates) {
    const int symmetries = settings.symmetries ? static_cast<int>(spec.symmetries.size()) : 0;
    if (const int chosen = symmetries > 0 ? random.below(symmetries + 1) : 0; chosen > 0)
      symmetry_ = &spec.symmetries[chosen - 1];
  }

  void write(int move, float weight) {
    write_observation(move, &batch_.inputs[row_ * spec_.input.size()]);
    write_state(move, 0, weight * static_cast<float>(settings_.root_weight));
    weight /= static_cast<float>(settings_.unroll_steps);
    float prefix = 0;
    for (int at = move, step = 0; step < batch_.unroll_steps; ++at) {
      write_action(at, step);
      if (spec_.outcomes > 0) write_afterstate(at, ++step, weight);
      if (spec_.memory == 0 || step % spec_.prefix_horizon == 0) prefix = 0;
      prefix += played(at) ? episode_.moves[at].reward : 0;
      write_reward(at, step, prefix, weight);
      write_state(at + 1, ++step, weight);
      if (!batch_.later_inputs.empty()) write_later(at + 1, at - move, weight);
    }
  }

 private:
  size_t entry(size_t step) const { return step * batch_.rows + row_; }
  bool played(int at) const { return at < episode_.length(); }
  bool over(int at) const { return !played(at) && episode_.ending == Ending::terminated; }
  // Past a true end all is known to be zero, unless the end head makes it moot. Past a time limit
  // nothing is known.
  bool known(int at) const { return played(at) || (over(at) && !spec_.predicts_end); }
  int seen_action(int action) const {
    return symmetry_ != nullptr ? symmetry_->actions[action] : action;
  }

  void write_observation(int at, float* row) const {
    write_input(episode_, at, spec_.input, row, symmetry_);
    augment(spec_.input, settings_, look_, row);
  }

  void write_value(int at, int step, float weight, bool of_action) {
    float target = 0;
    if (played(at))
      target = episode_.value_target(at, settings_.steps_for(episode_.moves[at], updates_),
                                     static_cast<float>(settings_.discount), of_action);
    batch_.value.values[entry(step)] = target;
    const bool has_target = played(at) ? episode_.knows_value(at) : known(at);
    batch_.value.weights[entry(step)] =
        has_target ? weight * static_cast<float>(settings_.value_weight) : 0;
  }

  float* cleared_policy(int step, float weight) {
    batch_.policy.weights[entry(step)] = weight;
    float* target = &batch_.policy.values[entry(step) * spec_.policy_width()];
    std::fill_n(target, spec_.policy_width(), 0.0F);
    return target;
  }

  void write_state(int at, int step, float weight) {
    write_value(at, step, weight, false);
    float* target = cleared_policy(step, played(at) ? weight : 0);
    if (!played(at)) return;
    const std::span<const float> policy = episode_.policy(at);
    const std::span<const float> samples = episode_.samples_of(at);
    const size_t controls = spec_.controls;
    for (size_t i = 0; i < policy.size(); ++i) {
      if (controls == 0)
        target[seen_action(samples.empty() ? static_cast<int>(i) : static_cast<int>(samples[i]))] +=
            policy[i];
      // A normal's likelihood needs only the samples' first two moments.
      for (size_t d = 0; d < controls; ++d) {
        target[2 * d] += policy[i] * samples[i * controls + d];
        target[2 * d + 1] += policy[i] * samples[i * controls + d] * samples[i * controls + d];
      }
    }
  }

  void write_action(int at, int step) {
    batch_.actions[entry(step)] =
        played(at) ? seen_action(episode_.moves[at].action) : random_.below(spec_.actions);
    const size_t controls = spec_.controls;
    for (size_t d = 0; d < controls; ++d) {
      batch_.controls[entry(step) * controls + d] =
          played(at) ? episode_.controls[at * controls + d]
                     : static_cast<float>(random_.uniform(-1, 1));
    }
  }

  /// Where codes are learned, the learner puts them in the outcomes' place.
  void write_afterstate(int at, int step, float weight) {
    batch_.reward.weights[entry(step - 1)] = batch_.turn.weights[entry(step - 1)] = 0;
    if (spec_.predicts_end) batch_.end.weights[entry(step - 1)] = 0;
    write_value(at, step, weight, true);
    int outcome = played(at) ? episode_.moves[at].chance : random_.below(spec_.outcomes);
    if (spec_.learns_codes()) outcome = 0;
    if (symmetry_ != nullptr && !spec_.learns_codes()) outcome = symmetry_->outcomes[outcome];
    batch_.actions[entry(step)] = spec_.actions + outcome;
    cleared_policy(step, played(at) ? weight : 0)[spec_.actions + outcome] = 1;
  }

  void write_reward(int at, int step, float reward, float weight) {
    batch_.reward.values[entry(step)] = reward;
    batch_.reward.weights[entry(step)] =
        known(at) ? weight * static_cast<float>(settings_.reward_weight) : 0;
    if (spec_.predicts_end) write_answer(batch_.end, step, over(at + 1), played(at) ? weight : 0);
    if (!spec_.predicts_turn) return;
    const bool passes =
        played(at + 1) && episode_.moves[at + 1].player != episode_.moves[at].player;
    write_answer(batch_.turn, step, passes, played(at + 1) ? weight : 0);
  }

  void write_answer(Targets& head, int step, bool yes, float weight) const {
    head.values[2 * entry(step)] = yes ? 0 : 1;
    head.values[2 * entry(step) + 1] = yes ? 1 : 0;
    head.weights[entry(step)] = weight;
  }

  void write_later(int at, int unrolled, float weight) {
    const int last = episode_.length() - (episode_.last_frame.empty() ? 1 : 0);
    write_observation(std::min(at, last),
                      &batch_.later_inputs[entry(unrolled) * spec_.input.size()]);
    batch_.later_weights[entry(unrolled)] =
        at <= last ? weight * static_cast<float>(settings_.consistency_weight) : 0;
  }

  const Episode& episode_;
  const ModelSpec& spec_;
  const TargetSettings& settings_;
  Random& random_;
  size_t row_;
  Batch& batch_;
  int64_t updates_;
  const Symmetry* symmetry_ = nullptr;
  /// One augmentation for the whole row, since the model could not foresee a change in it.
  Random look_ = settings_.augment_shift > 0 || settings_.augment_intensity > 0
                     ? Random(random_.next(), Stream::sample)
                     : Random();
};

}  // namespace

int TargetSettings::steps_for(const Move& move, int64_t updates) const {
  const int64_t age = updates - move.weights_version;
  if (search_value_after > 0 && updates >= search_value_after && age >= search_value_age) return 0;
  return td_shrink_updates > 0
             ? static_cast<int>(std::max<int64_t>(td_steps - age / td_shrink_updates, 1))
             : td_steps;
}

void write_input(const Episode& episode, int move, const InputLayout& layout, float* row,
                 const Symmetry* symmetry) {
  thread_local std::vector<uint8_t> frames;
  thread_local std::vector<InputLayout::Moment> moments;
  const size_t bytes = layout.frame_bytes();
  frames.resize((layout.history() + 1) * bytes);
  moments.assign(layout.history(), {});
  uint8_t* spare = &frames[layout.history() * bytes];
  for (int i = layout.history() - 1, at = move; i >= 0 && at >= 0; --i, --at) {
    uint8_t* frame = &frames[i * bytes];
    moments[i] = {frame, at > 0 ? episode.moves[at - 1].action : -1};
    episode.read_frame(at, {symmetry != nullptr ? spare : frame, bytes});
    if (symmetry == nullptr) continue;
    if (at > 0) moments[i].action = symmetry->actions[moments[i].action];
    const bool in_bytes = symmetry->values.size() == bytes;
    for (size_t from = 0; const size_t to : symmetry->values) {
      in_bytes ? void(frame[to] = spare[from])
               : void(std::memcpy(frame + to * sizeof(float), spare + from * sizeof(float),
                                  sizeof(float)));
      ++from;
    }
  }
  layout.write(moments, row);
}

void write_row(const Episode& episode, int move, const ModelSpec& spec,
               const TargetSettings& settings, float weight, Random& random, int row, Batch& batch,
               int64_t updates) {
  RowWriter(episode, spec, settings, random, row, batch, updates).write(move, weight);
}

}  // namespace muzero
