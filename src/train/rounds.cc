#include "train/rounds.h"

#include "agent/backends.h"
#include "core/text.h"
#include "core/trace.h"

namespace muzero {
namespace {

template <class Archive>
void transfer(Archive& archive, LearnerState& state, Weights& published) {
  archive(state.weights.parameters, state.weights.statistics, state.first_moment,
          state.second_moment, state.steps, published.parameters, published.statistics);
}

bool all_finite(const std::vector<float>& numbers) {
  float zero_or_nan = 0;
  for (const float number : numbers) zero_or_nan += number * 0;
  return zero_or_nan == 0;
}

}  // namespace

Rounds::Rounds(const Settings& settings, const EnvironmentSource& source, const Network& network,
               const Weights& weights, ThreadPool& pool, Notify notify)
    : settings_(settings),
      network_(network),
      pool_(pool),
      notify_(std::move(notify)),
      take_turns_(uses_own_threads(learning_backend(settings, network), settings) ||
                  uses_own_threads(acting_backend(settings), settings)),
      learner_(make_learner(settings, network, pool)),
      model_(make_model(settings, network, pool)),
      published_(weights),
      actors_(settings, source, {network, *model_, settings.search},
              Actors::count_for(settings, source, !take_turns_), pool),
      replay_(settings.replay, settings.targets.lookahead()),
      sampler_(network, settings.targets, settings.train.batch_size),
      root_values_(settings.train.batch_size) {
  learner_->restore(LearnerState::starting_from(weights));
  model_->load(weights);
  if (settings.reanalyse.share > 0) reanalysis_.emplace(settings, source, network, weights, pool);
}

double Rounds::progress() const {
  return static_cast<double>(counts_.env_steps) / static_cast<double>(settings_.train.env_steps);
}

double Rounds::temperature() const {
  const std::vector<double>& changes = settings_.actor.temperature_changes;
  return settings_.actor
      .temperatures[std::ranges::upper_bound(changes, progress()) - changes.begin()];
}

// This round's share alone: steps played while the replay had nothing to draw earn no updates.
int64_t Rounds::take_updates_due() {
  const auto earned_by = [&](int64_t steps) {
    const auto counted =
        static_cast<double>(std::max<int64_t>(steps - settings_.train.warmup_steps, 0));
    return static_cast<int64_t>(counted * settings_.train.updates_per_step);
  };
  const int64_t paced = std::exchange(counts_.paced_steps, counts_.env_steps);
  return replay_.size() == 0 ? 0 : earned_by(counts_.env_steps) - earned_by(paced);
}

void Rounds::play_and_learn() {
  in_round_ = true;
  if (reanalysis_) reanalysis_->draw(replay_, counts_.paced_steps, counts_.env_steps);
  const int searchers = actors_.size() + (reanalysis_ ? reanalysis_->tasks() : 0);
  const int64_t updates = take_updates_due();
  const auto act = [&](int i) { i < actors_.size() ? actors_[i].play_round(temperature(), counts_.published_updates) : reanalysis_->search(i - actors_.size()); };
  if (take_turns_) {
    pool_.for_each(searchers, act);
    learn(updates);
  } else {
    // The learner is the longest task, so it starts first. Threads that run out of games join it.
    pool_.for_each(1 + searchers,
                   [&](int task) { task == 0 ? learn(updates) : act(task - 1); });
  }
  const bool publishes =
      counts_.updates - counts_.published_updates >= settings_.actor.publish_updates;
  pool_.for_each(publishes ? 2 : 1, [&](int task) {
    if (task == 0) {
      commit();
      return;
    }
    published_ = weights();
    model_->load(published_);
    counts_.published_updates = counts_.updates;
  });
  if (reanalysis_ && reanalysis_->wants_weights(counts_.updates)) reanalysis_->take_weights(weights(), counts_.updates);
  in_round_ = false;
}

void Rounds::learn(int64_t updates) {
  const double rate = settings_.optimizer.rate_at(progress());
  for (; updates > 0; --updates) {
    const Batch& batch = sampler_.sample(replay_, settings_.train.seed, counts_.updates, pool_);
    const Losses losses = learner_->compute_gradients(batch, root_values_);
    if (!std::isfinite(losses.total())) report_divergence();
    const double gradient_norm = learner_->apply_gradients(rate);
    if (!std::isfinite(gradient_norm)) report_divergence();
    sampler_.report(root_values_, replay_);
    tally_.add_update(losses, gradient_norm, rate);
    ++counts_.updates;
  }
}

void Rounds::commit() {
  const TraceScope scope(Phase::replay);
  if (reanalysis_) tally_.reanalysed += static_cast<double>(reanalysis_->commit(replay_));
  for (const Actor& actor : actors_) {
    tally_.acting_seconds += actor.seconds();
    for (const std::vector<Episode>& pieces : actor.pieces()) {
      for (const Episode& piece : pieces) {
        counts_.env_steps += piece.length();
        tally_.simulations += static_cast<double>(piece.length()) * settings_.search.simulations;
        const Episode* whole = replay_.add(piece);
        if (whole == nullptr) continue;
        ++counts_.episodes;
        tally_.add_episode(*whole);
        for (const std::string& warning : support_watch_.inspect(*whole, network_))
          notify_(warning);
      }
    }
  }
  replay_.trim();
}

Weights Rounds::weights() const {
  Weights weights = learner_->weights();
  if (!all_finite(weights.parameters) || !all_finite(weights.statistics)) report_divergence();
  return weights;
}

void Rounds::report_divergence() const {
  throw Error(concat(
      "training diverged: a NaN or an infinity came up at update ", counts_.updates + 1,
      ". The last checkpoint is untouched. Lower optimizer.learning_rate or optimizer.clip_norm"));
}

void Rounds::save(ByteWriter& writer) {
  LearnerState state = learner_->state();
  Weights older = counts_.published_updates == counts_.updates ? Weights() : published_;
  writer(counts_, tally_);
  transfer(writer, state, older);
  if (reanalysis_) reanalysis_->save(writer);
  replay_.save(writer);
  for (Actor& actor : actors_) actor.save(writer, !in_round_);
}

void Rounds::restore(ByteReader& reader) {
  LearnerState state;
  reader(counts_, tally_);
  transfer(reader, state, published_);
  if (counts_.published_updates == counts_.updates) published_ = state.weights;
  learner_->restore(state);
  model_->load(published_);
  if (reanalysis_) reanalysis_->restore(reader);
  replay_.restore(reader);
  bool exact = true;
  for (Actor& actor : actors_) exact = actor.restore(reader) && exact;
  if (exact) return;
  replay_.cut_open_episodes();
  notify_("the environment's state was not saved, so the episodes in progress were cut short");
}

}  // namespace muzero
