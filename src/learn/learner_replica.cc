#include "learn/learner_replica.h"

#include <cmath>

#include "agent/backends.h"
#include "core/text.h"
#include "core/trace.h"
#include "learn/running_statistics.h"

namespace muzero {
namespace {

constexpr int kUpdatesBetweenStatistics = 4;

bool all_finite(const std::vector<float>& numbers) {
  // With no early exit, the compiler vectorises the loop.
  int all = 1;
  for (const float number : numbers) all &= static_cast<int>(std::abs(number) < INFINITY);
  return all != 0;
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
      queue_(roles.learners == 1 ? learner_->queue(rows()) : nullptr),
      sums_(roles.transport, roles.learners, Aggregation::sum),
      means_(roles.transport, roles.learners, Aggregation::mean) {
  for (int slot = 0; slot < (queue_ != nullptr ? UpdateQueue::kSlots : 1); ++slot) {
    samplers_.emplace_back(spec, settings.targets, rows(), first_row(settings, roles, roles.rank()),
                           queue_ != nullptr ? queue_->frame_memory(slot) : std::span<uint8_t>());
  }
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
  replay.set_progress(progress);
  if (queue_ != nullptr) {
    if (has_data && updates > 0) learn_pipelined(updates, progress, replay, sums, stop);
    return;
  }
  Sampler& sampler = samplers_[0];
  for (int64_t left = updates; left > 0; --left, ++updates_) {
    if (stop != nullptr) stop->check();
    const double rate = next_rate(progress);
    const Batch* batch =
        has_data ? &sampler.sample(replay, settings_.train.seed, updates_, pool_) : nullptr;
    update_shared_statistics(batch);
    const Losses losses = has_data ? learner_->compute_gradients(*batch, root_values_) : Losses();
    if (!std::isfinite(total_of(losses))) throw_diverged();
    if (roles_.learners > 1)
      combine_gradients(*learner_, has_data ? static_cast<float>(rows() / total_rows) : 0,
                        spec_.layout.parameters, sums_);
    const double gradient_norm = learner_->apply_gradients(rate);
    if (!std::isfinite(gradient_norm)) throw_diverged();
    if (!has_data) continue;
    sampler.report(root_values_, replay);
    sums.add_update(losses, gradient_norm, rate);
  }
  if (roles_.learners == 1 || updates == 0 || spec_.layout.statistics == 0) return;
  std::vector<float> statistics = learner_->statistics();
  means_.combine(statistics);
  learner_->set_statistics(statistics);
}

void LearnerReplica::learn_pipelined(int64_t updates, double progress, Replay& replay,
                                     MetricSums& sums, const StopSignal* stop) {
  std::vector<float> statistics;
  if (has_running_statistics(spec_)) statistics = learner_->statistics();
  struct StartedUpdate {
    int slot;
    double rate;
  };
  std::optional<StartedUpdate> under_way;
  const auto finish_update = [&] {
    if (!under_way) return;
    const auto [slot, rate] = *under_way;
    const UpdateResult result = queue_->finish(slot);
    if (!std::isfinite(total_of(result.losses) + result.gradient_norm)) throw_diverged();
    samplers_[slot].report(result.root_values, replay);
    sums.add_update(result.losses, result.gradient_norm, rate);
  };
  for (int64_t made = 0; made < updates; ++made, ++updates_) {
    if (stop != nullptr && stop->cancelled()) {
      finish_update();
      throw Cancelled();
    }
    const int slot = static_cast<int>(made % UpdateQueue::kSlots);
    samplers_[slot].set_writes_floats(statistics_are_due() && standardizes_inputs(spec_));
    const Batch& batch = samplers_[slot].sample(replay, settings_.train.seed, updates_, pool_);
    if (statistics_are_due()) update_statistics(batch, statistics);
    const double rate = next_rate(progress);
    queue_->start(slot, batch, rate, statistics);
    finish_update();
    under_way = StartedUpdate{slot, rate};
  }
  finish_update();
}

double LearnerReplica::next_rate(double progress) const {
  const double planned_updates =
      static_cast<double>(settings_.train.env_steps) * settings_.train.updates_per_step;
  return settings_.optimizer.rate_at(progress, static_cast<double>(updates_ + 1) / planned_updates);
}

bool LearnerReplica::statistics_are_due() const {
  return updates_ % kUpdatesBetweenStatistics == 0 && has_running_statistics(spec_);
}

void LearnerReplica::update_statistics(const Batch& batch, std::span<float> statistics) const {
  const PhaseScope scope(Phase::update);
  const int64_t earlier_batches = (inherited_updates_ + updates_) / kUpdatesBetweenStatistics;
  update_running_statistics(spec_, batch, earlier_batches, statistics);
}

void LearnerReplica::update_shared_statistics(const Batch* batch) {
  if (!statistics_are_due()) return;
  std::vector<float> statistics = learner_->statistics();
  if (batch != nullptr) update_statistics(*batch, statistics);
  const PhaseScope scope(Phase::update);
  means_.combine(statistics);
  learner_->set_statistics(statistics);
}

Weights LearnerReplica::weights() const {
  Weights weights = learner_->weights();
  if (!all_finite(weights.parameters) || !all_finite(weights.statistics)) throw_diverged();
  return weights;
}

void LearnerReplica::throw_diverged() const {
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
