#include "learn/learner_replica.h"

#include <cmath>

#include "agent/backends.h"
#include "core/text.h"
#include "core/trace.h"
#include "learn/running_statistics.h"

namespace muzero {
namespace {

bool all_finite(const std::vector<float>& numbers) {
  float zero_or_nan = 0;
  for (const float number : numbers) zero_or_nan += number * 0;
  return zero_or_nan == 0;
}

int first_row(const LearnerSettings& settings, const RankRoles& roles, int64_t learner) {
  return static_cast<int>(settings.train.batch_size * learner / roles.learners);
}

}  // namespace

void combine_gradients(Learner& learner, float share, size_t parameters, Aggregated<float>& sums) {
  std::vector<float> gradients = share > 0 ? learner.gradients() : std::vector<float>(parameters);
  for (float& gradient : gradients) gradient *= share;
  sums.combine(gradients);
  learner.set_gradients(gradients);
}

LearnerReplica::LearnerReplica(const LearnerSettings& settings, const ModelSpec& spec,
                               const RankRoles& roles, ThreadPool& pool, Weights weights)
    : settings_(settings),
      spec_(spec),
      roles_(roles),
      pool_(pool),
      root_values_(first_row(settings, roles, roles.rank() + 1) -
                   first_row(settings, roles, roles.rank())),
      learner_(make_learner(settings.compute, spec, settings.optimizer, rows(),
                            settings.targets.unroll_steps, pool)),
      sampler_(spec, settings.targets, rows(), first_row(settings, roles, roles.rank())),
      sums_(roles.transport, roles.learners, Aggregation::sum),
      means_(roles.transport, roles.learners, Aggregation::mean) {
  const Unroll unroll(spec, settings.targets.unroll_steps);
  for (const LossTerm& term : unroll.losses) loss_names_.insert(term.name);
  Aggregated<float> broadcast(roles.transport, roles.learners, Aggregation::first);
  broadcast.combine(weights.parameters);
  broadcast.combine(weights.statistics);
  learner_->restore(LearnerState::starting_from(std::move(weights)));
}

void LearnerReplica::learn(int64_t updates, double progress, double total_rows, Replay& replay,
                           MetricSums& sums, const StopSignal* stop) {
  const bool has_data = replay.size() > 0;
  const double planned_updates =
      static_cast<double>(settings_.train.env_steps) * settings_.train.updates_per_step;
  replay.set_progress(progress);
  for (int64_t left = updates; left > 0; --left, ++updates_) {
    if (stop != nullptr) stop->check();
    const double rate =
        settings_.optimizer.rate_at(progress, static_cast<double>(updates_ + 1) / planned_updates);
    const Batch* batch =
        has_data ? &sampler_.sample(replay, settings_.train.seed, updates_, pool_) : nullptr;
    follow_statistics(batch);
    const Losses losses = has_data ? learner_->compute_gradients(*batch, root_values_) : Losses();
    if (!std::isfinite(total_of(losses))) report_divergence();
    if (roles_.learners > 1)
      combine_gradients(*learner_, has_data ? static_cast<float>(rows() / total_rows) : 0,
                        spec_.layout.parameters, sums_);
    const double gradient_norm = learner_->apply_gradients(rate);
    if (!std::isfinite(gradient_norm)) report_divergence();
    if (!has_data) continue;
    sampler_.report(root_values_, replay);
    sums.add_update(losses, gradient_norm, rate);
  }
  if (roles_.learners == 1 || updates == 0 || spec_.layout.statistics == 0) return;
  std::vector<float> statistics = learner_->statistics();
  means_.combine(statistics);
  learner_->set_statistics(statistics);
}

void LearnerReplica::follow_statistics(const Batch* batch) {
  constexpr int kUpdatesBetween = 4;
  if (updates_ % kUpdatesBetween != 0 || !has_running_statistics(spec_)) return;
  const PhaseScope scope(Phase::update);
  std::vector<float> statistics = learner_->statistics();
  const int64_t earlier_batches = (inherited_updates_ + updates_) / kUpdatesBetween;
  if (batch != nullptr) update_running_statistics(spec_, *batch, earlier_batches, statistics);
  means_.combine(statistics);
  learner_->set_statistics(statistics);
}

Weights LearnerReplica::weights() const {
  Weights weights = learner_->weights();
  if (!all_finite(weights.parameters) || !all_finite(weights.statistics)) report_divergence();
  return weights;
}

void LearnerReplica::report_divergence() const {
  throw Error(
      fmt::format("training diverged: a NaN or an infinity came up at update {}. The last "
                  "checkpoint is untouched. Lower optimizer.learning_rate, or clip gradients with "
                  "optimizer.clip_norm",
                  updates_ + 1));
}

void LearnerReplica::restore(LearnerState state) {
  require_stored(state.weights.fits(spec_.layout) && is_count(state.steps) &&
                     state.first_moment.size() == state.weights.parameters.size() &&
                     state.second_moment.size() <= state.first_moment.size(),
                 "the learner");
  state.second_moment.resize(state.first_moment.size());  // SGD has none
  learner_->restore(state);
  updates_ = state.steps;
}

}  // namespace muzero
