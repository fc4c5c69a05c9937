#include "train/reanalysis.h"

#include "agent/backends.h"
#include "core/trace.h"

namespace muzero {
namespace {

size_t batch_for(const Settings& settings) { return settings.train.device == "cpu" ? 48 : 512; }

}  // namespace

Reanalysis::Reanalysis(const Settings& settings, const EnvironmentSource& source, const Network& network, const Weights& weights, ThreadPool& pool)
    : settings_(settings), network_(network), model_(make_model(settings, network, pool)) {
  take_weights(weights, 0);
  const bool alone = uses_own_threads(acting_backend(settings), settings);
  const int tasks = alone ? 1 : acting_backend(settings) == Backend::torch ? 2 : 2 * pool.size();
  for (int i = 0; i < tasks; ++i) planners_.emplace_back(Player{network, *model_, settings.search}, batch_for(settings));
  if (!network.real_rules) return;
  const std::unique_ptr<Environment> environment = source.make(1, Purpose::training);
  TimeStep step(source.spaces);
  environment->reset(0, 0, step);
  rules_ = environment->clone(0);
  if (!rules_ || !rules_->set_position(step.frame)) throw InputError("with network.real_rules, reanalyse.share needs a game that can be set up from an observation");
}

void Reanalysis::draw(const Replay& replay, int64_t earlier_steps, int64_t steps) {
  const double each = settings_.reanalyse.share / (1 - settings_.reanalyse.share);
  const auto earned = [&](int64_t moves) { return static_cast<int64_t>(each * static_cast<double>(moves)); };
  draws_.clear();
  noise_.clear();
  for (int64_t number = earned(earlier_steps); number < earned(steps) && replay.size() > 0; ++number) {
    draws_.push_back(replay.draw(noise_.emplace_back(settings_.train.seed, Stream::reanalysis, number)));
  }
  results_.resize(draws_.size());
}

void Reanalysis::search(int task) {
  Planner& planner = planners_[task];
  FrameHistory history(network_.input);
  std::vector<uint8_t> frame(network_.input.frame_bytes());
  std::vector<uint8_t> legal(network_.actions);
  const size_t batch = batch_for(settings_);
  for (size_t first = task * batch; first < draws_.size(); first += tasks() * batch) {
    const size_t count = std::min(batch, draws_.size() - first);
    for (const TraceScope scope(Phase::replay); const Replay::Draw& draw : std::span(draws_).subspan(first, count)) {
      history.clear();
      for (int at = std::max(draw.move + 1 - network_.input.history(), 0); at <= draw.move; ++at) {
        draw.episode->read_frame(at, frame);
        history.push(frame, at > 0 ? draw.episode->moves[at - 1].action : kNoAction);
      }
      draw.episode->read_legal(draw.move, legal);
      planner.add(history, legal, rules_.get());
    }
    std::ranges::copy(planner.search(std::span(noise_).subspan(first, count)), &results_[first]);
  }
}

int64_t Reanalysis::commit(Replay& replay) const {
  for (size_t i = 0; i < draws_.size(); ++i) replay.revise(draws_[i].position, results_[i].target_value, results_[i].policy, results_[i].samples);
  return std::ssize(draws_);
}

void Reanalysis::take_weights(Weights weights, int64_t updates) {
  target_ = std::move(weights);
  target_updates_ = updates;
  model_->load(target_);
}

void Reanalysis::save(ByteWriter& writer) const { writer(target_.parameters, target_.statistics, target_updates_); }

void Reanalysis::restore(ByteReader& reader) {
  reader(target_.parameters, target_.statistics, target_updates_);
  model_->load(target_);
}

}  // namespace muzero
