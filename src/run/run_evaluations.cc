#include "run/run_evaluations.h"

#include <numeric>

#include "agent/backends.h"
#include "run/preflight.h"

namespace muzero {
namespace {

constexpr int kLongestEpisode = 27'000;

}  // namespace

RunEvaluations::RunEvaluations(const Settings& settings, const EnvironmentSource& source,
                               const ModelSpec& spec, const TrainOptions& options, ThreadPool& pool)
    : settings_(settings),
      source_(options.evaluation_source ? *options.evaluation_source : source),
      spec_(spec),
      options_(options),
      pool_(pool),
      opponent_(training_opponent(settings, source_, options.stop)) {}

const Model& RunEvaluations::load(const Weights& weights) {
  if (!model_) model_ = make_model(settings_.compute, spec_, pool_);
  model_->load(weights);
  return *model_;
}

EvaluationOptions RunEvaluations::options_for(int64_t steps, int episodes,
                                              const std::function<bool()>& cancelled) {
  const auto [lower, higher] = std::minmax(settings_.env.max_steps, settings_.eval.max_steps);
  const auto warn_once = [this](const std::string& text) {
    if (warnings_.insert(text).second) options_.on_notice(text);
  };
  // These evaluations have their own seeds, so that `muzero eval` plays episodes that training has
  // never seen.
  return {.episodes = episodes,
          .seed = Random(settings_.train.seed, Stream::training_evaluation, steps).next(),
          .max_steps = lower > 0 ? lower : higher,
          .longest_episode = kLongestEpisode,
          .scripted = opponent_,
          .stop = options_.stop,
          .warn = warn_once,
          .cancelled = cancelled};
}

std::optional<Evaluation> RunEvaluations::evaluate_weights(const Weights& weights,
                                                           const EvaluationOptions& options) {
  const bool with_torch = settings_.compute.acts_with_torch();
  ThreadPool smaller_pool(with_torch ? settings_.compute.acting_threads() : 1);
  ThreadPool& pool = with_torch ? smaller_pool : pool_;
  return evaluate({spec_, load(weights), settings_.search}, source_, options, pool);
}

std::optional<double> RunEvaluations::quick_estimate(const Weights& weights, int64_t steps,
                                                     const std::function<bool()>& cancelled) {
  constexpr int kEpisodes = 10;
  const std::optional<Evaluation> result =
      evaluate_weights(weights, options_for(steps, kEpisodes, cancelled));
  if (!result) return std::nullopt;
  return result->mean();
}

bool RunEvaluations::play(const Weights& weights, int64_t steps, int episodes,
                          const std::function<bool()>& cancelled) {
  std::optional<Evaluation> result =
      evaluate_weights(weights, options_for(steps, episodes, cancelled));
  if (!result) return false;
  latest_ = std::move(*result);
  played_at_ = steps;
  return true;
}

std::optional<Evaluation> RunEvaluations::play_against(const Opponent& opponent,
                                                       const Weights& weights, int64_t steps,
                                                       const std::function<bool()>& cancelled) {
  EvaluationOptions options = options_for(steps, settings_.eval.episodes, cancelled);
  options.scripted = opponent;
  return evaluate_weights(weights, options);
}

std::optional<Evaluation> RunEvaluations::play_against(const Weights& rival, const Weights& weights,
                                                       int64_t steps,
                                                       const std::function<bool()>& cancelled) {
  const std::unique_ptr<Model> model = make_model(settings_.compute, spec_, pool_);
  model->load(rival);
  const PlannerSetup setup{spec_, *model, settings_.search};
  EvaluationOptions options = options_for(steps, settings_.eval.episodes, cancelled);
  options.scripted = nullptr;
  options.rival = &setup;
  return evaluate_weights(weights, options);
}

int64_t RunEvaluations::steps_to_skip(int64_t steps) const {
  if (steps != played_at_ || latest_.cut < std::ssize(latest_.lengths) ||
      latest_.lengths[0] < kLongestEpisode)
    return 0;
  return std::reduce(latest_.lengths.begin(), latest_.lengths.end(), int64_t{0});
}

}  // namespace muzero
