#include "replay/targets.h"

#include <algorithm>
#include <cstring>

#include "replay/augmentation.h"

namespace muzero {
namespace {

/// Returns the frames that the network sees at `move`, which stay valid until this thread's next
/// call. Frames before `first_unread` are not decompressed: an earlier call must have read them.
std::span<const InputLayout::Moment> read_moments(const Episode& episode, int move,
                                                  const InputLayout& layout,
                                                  const Symmetry* symmetry, int first_unread = 0) {
  thread_local std::vector<uint8_t> frames;
  thread_local std::vector<InputLayout::Moment> moments;
  const size_t bytes = layout.frame_bytes();
  frames.resize((layout.history() + 1) * bytes);
  moments.assign(layout.history(), {});
  uint8_t* untransformed = &frames[layout.history() * bytes];
  for (int i = layout.history() - 1, at = move; i >= 0 && at >= 0; --i, --at) {
    uint8_t* frame = &frames[at % layout.history() * bytes];
    moments[i] = {frame, at > 0 ? episode.moves[at - 1].action : -1};
    if (symmetry != nullptr && at > 0) moments[i].action = symmetry->actions[moments[i].action];
    if (at < first_unread) continue;
    episode.read_frame(at, {symmetry != nullptr ? untransformed : frame, bytes});
    if (symmetry == nullptr) continue;
    const bool in_bytes = symmetry->values.size() == bytes;
    for (size_t from = 0; const size_t to : symmetry->values) {
      if (in_bytes) {
        frame[to] = untransformed[from];
      } else {
        std::memcpy(frame + to * sizeof(float), untransformed + from * sizeof(float),
                    sizeof(float));
      }
      ++from;
    }
  }
  return moments;
}

/// Writes a row's observations and actions, and gathers what the heads need for their targets.
class RowWriter {
 public:
  RowWriter(const Episode& episode, const ModelSpec& spec, const TargetSettings& settings,
            Random& random, BatchRow row, int64_t updates)
      : episode_(episode),
        spec_(spec),
        settings_(settings),
        random_(random),
        row_(row),
        updates_(updates) {
    if (settings.augment_shift > 0 || settings.augment_intensity > 0)
      augmentation_ = draw_augmentation(settings, Random(random.next(), Stream::sample));
    const int symmetries = settings.symmetries ? static_cast<int>(spec.symmetries.size()) : 0;
    if (const int chosen = symmetries > 0 ? random.below(symmetries + 1) : 0; chosen > 0)
      symmetry_ = &spec.symmetries[chosen - 1];
  }

  void write(int first_move, float weight) {
    thread_local Trajectory trajectory;
    trajectory.loss_weights = settings_.loss_weights;
    trajectory.symmetry = symmetry_;
    std::vector<UnrolledState>& states = trajectory.states;
    states.clear();
    first_version_ = episode_.moves[first_move].weights_version;
    describe_state(first_move, weight * static_cast<float>(settings_.root_weight),
                   states.emplace_back());
    write_observation(first_move, spec_.observation_column, 0);

    const float step_weight = weight / static_cast<float>(settings_.unroll_steps);
    for (int unrolled = 0; unrolled < settings_.unroll_steps && spec_.learns_model; ++unrolled) {
      const int move = first_move + unrolled;
      write_action(move, states.size() - 1);
      if (spec_.outcomes > 0) {
        describe_afterstate(move, step_weight, states.emplace_back());
        write_discrete_action(spec_.actions.count + states.back().outcome, states.size() - 1);
      }
      describe_state(move + 1, step_weight, states.emplace_back());
      if (spec_.next_observation_column)
        write_observation(std::min(move + 1, last_observed()), *spec_.next_observation_column,
                          unrolled);
    }
    for (const ModelSpec::NamedHead& named : spec_.heads)
      named.head->write_targets(trajectory, row_);
  }

 private:
  bool played(int move) const { return move < episode_.length(); }
  int last_observed() const { return episode_.length() - (episode_.last_frame.empty() ? 1 : 0); }

  /// Fills `state` in place, since copying its small fields just after writing them stalls the CPU.
  void describe_state(int move, float weight, UnrolledState& state) const {
    const bool ends = episode_.ending == Ending::terminated;
    state.weight = weight;
    state.played = played(move);
    state.terminal = ends && !played(move);
    state.observed = move <= last_observed();
    if (ends) state.moves_left = std::max(episode_.length() - move, 0);
    if (!state.played) return;
    const Move& stored_move = episode_.moves[move];
    state.player = stored_move.player;
    if (spec_.values_each_player()) {
      state.rewards = episode_.rewards_from_mover(move);
    } else {
      state.rewards[0] = episode_.reward(move);
    }
    state.policy = episode_.policy(move);
    state.samples = episode_.samples_of(move);
    state.stale = stored_move.weights_version < first_version_;
    if (!episode_.knows_value(move) || state.stale) return;
    const int steps = settings_.steps_for(stored_move, updates_);
    const auto discount = static_cast<float>(settings_.discount);
    const auto lambda = static_cast<float>(settings_.td_lambda);
    state.has_values = true;
    if (spec_.values_each_player()) {
      state.values = episode_.player_returns(move, steps, discount, lambda, state.is_afterstate);
    } else if (lambda < 1) {
      state.values[0] = episode_.lambda_return(move, steps, discount, lambda, state.is_afterstate);
    } else {
      state.values[0] = episode_.value_target(move, steps, discount, state.is_afterstate);
    }
  }

  void describe_afterstate(int move, float weight, UnrolledState& state) {
    state.is_afterstate = true;
    describe_state(move, weight, state);
    const int outcome = played(move) ? episode_.moves[move].chance : random_.below(spec_.outcomes);
    // A learned code takes the outcome's place later, inside the unroll.
    if (!spec_.learns_codes())
      state.outcome = symmetry_ != nullptr ? symmetry_->outcomes[outcome] : outcome;
  }

  void write_observation(int move, int column, size_t step) {
    Batch& batch = row_.batch;
    const std::span moments = read_moments(episode_, move, spec_.input, symmetry_, first_unread_);
    first_unread_ = move + 1;
    const bool is_first = column == spec_.observation_column;
    if (batch.keeps_frames()) {
      batch.keep_frames(spec_.input, moments, augmentation_, is_first ? 0 : 1 + step, row_.row);
      if (!is_first || !batch.writes_floats()) return;
    }
    float* row = batch.at(column, step, row_.row);
    spec_.input.write(moments, row);
    augment(spec_.input, augmentation_, row);
  }

  /// Past the end of the episode the action is random.
  void write_action(int move, size_t step) {
    int action = played(move) ? episode_.moves[move].action : random_.below(spec_.actions.count);
    if (!spec_.actions.is_vector()) {
      if (played(move) && symmetry_ != nullptr) action = symmetry_->actions[action];
      write_discrete_action(action, step);
      return;
    }
    float* encoded = row_.batch.at(spec_.action_column, step, row_.row);
    if (played(move)) {
      spec_.actions.encode(episode_.action_vector(move), encoded);
      return;
    }
    std::vector<float> vector(spec_.actions.dimensions);
    for (float& number : vector) number = static_cast<float>(random_.uniform(-1, 1));
    for (const int options : spec_.actions.factors)
      vector.push_back(static_cast<float>(random_.below(options)));
    spec_.actions.encode(vector, encoded);
  }

  void write_discrete_action(int action, size_t step) const {
    float* entry = row_.batch.at(spec_.action_column, step, row_.row);
    if (spec_.learns_codes()) {
      std::fill_n(entry, spec_.policy_width(), 0.0F);
      entry[action] = 1;
    } else {
      *entry = static_cast<float>(action);
    }
  }

  const Episode& episode_;
  const ModelSpec& spec_;
  const TargetSettings& settings_;
  Random& random_;
  BatchRow row_;
  int64_t updates_;
  int64_t first_version_ = 0;  // of the weights that last searched the row's first position
  int first_unread_ = 0;       // the move after the last whose frame has been unpacked
  const Symmetry* symmetry_ = nullptr;
  /// The same for the whole row, since the model could not predict a change in it.
  Augmentation augmentation_;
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
  layout.write(read_moments(episode, move, layout, symmetry), row);
}

void write_row(const Episode& episode, int move, const ModelSpec& spec,
               const TargetSettings& settings, float weight, Random& random, int row, Batch& batch,
               int64_t updates) {
  RowWriter(episode, spec, settings, random, {batch, row}, updates).write(move, weight);
}

}  // namespace muzero
