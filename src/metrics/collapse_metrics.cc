#include "metrics/collapse_metrics.h"

#include <algorithm>
#include <cmath>

#include "selfplay/reanalysis.h"

namespace muzero {
namespace {

using Rows = std::vector<std::vector<float>>;

/// The norm of the rows' deviations from their mean, divided by the norm of the rows.
double relative_spread(const Rows& rows) {
  const auto count = static_cast<double>(rows.size());
  double deviations = 0;
  double squares = 0;
  for (size_t i = 0; i < rows[0].size(); ++i) {
    double sum = 0;
    for (const std::vector<float>& row : rows) sum += row[i];
    for (const std::vector<float>& row : rows) {
      deviations += std::pow(row[i] - sum / count, 2);
      squares += std::pow(row[i], 2);
    }
  }
  return squares > 0 ? std::sqrt(deviations / squares) : 0;
}

/// The policy's entropy, divided by that of a uniform policy. An illegal action's logit is −∞.
double normalised_entropy(std::span<const float> logits) {
  const double top = std::ranges::max(logits);
  double total = 0;
  double weighted = 0;
  int legal = 0;
  for (const float logit : logits) {
    if (!std::isfinite(logit)) continue;
    total += std::exp(logit - top);
    weighted += std::exp(logit - top) * (logit - top);
    ++legal;
  }
  return (std::log(total) - weighted / total) / std::log(legal);
}

}  // namespace

Scalars measure_collapse(const ModelSpec& spec, const Model& model, const Replay& replay,
                         uint64_t seed) {
  constexpr size_t kPositions = 64;
  if (replay.size() == 0) return {};
  const PhaseScope scope(Phase::network);
  // Evaluating one position at a time needs no more memory than any actor has.
  const std::unique_ptr<Evaluator> evaluator = model.evaluator(1, 1);
  Predictions predicted = spec.predictions(1);
  FrameHistory history(spec.input);
  std::vector<uint8_t> legal(spec.actions.count);
  std::vector<float> input(spec.input.size());
  std::vector<float> first_input;
  bool inputs_differ = false;
  Rows latents;
  std::vector<double> top_action_counts(spec.actions.count);
  double positions_with_choice = 0;
  double entropies = 0;
  for (size_t i = 0; i < kPositions; ++i) {
    read_request(draw_request(replay, spec.input, seed, i), 0, spec.input, history, legal);
    history.write(input.data());
    if (i == 0) first_input = input;
    inputs_differ = inputs_differ || input != first_input;
    evaluator->initial(1, input.data(), predicted);
    latents.push_back(evaluator->latent(0));
    if (spec.actions.is_vector() || std::ssize(legal) - std::ranges::count(legal, 0) < 2) continue;
    const std::span logits(predicted.logits.data(), legal.size());
    for (size_t action = 0; action < legal.size(); ++action) {
      if (legal[action] == 0) logits[action] = -INFINITY;
    }
    ++positions_with_choice;
    ++top_action_counts[std::ranges::max_element(logits) - logits.begin()];
    entropies += normalised_entropy(logits);
  }
  if (!inputs_differ) return {};
  Scalars metrics{{"latent_spread", relative_spread(latents)}};
  if (positions_with_choice > 0)
    metrics.insert(metrics.end(), {{"policy_entropy", entropies / positions_with_choice},
                                   {"top_action_share",
                                    std::ranges::max(top_action_counts) / positions_with_choice}});
  return metrics;
}

}  // namespace muzero
