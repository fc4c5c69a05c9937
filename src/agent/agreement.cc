#include "agent/agreement.h"

#include <algorithm>
#include <numeric>

namespace muzero {
namespace {

const std::array<std::string, 5> kTensorNames{"latent", "policy", "value", "reward", "discount"};

}  // namespace

double relative_error(std::span<const float> tested, std::span<const float> reference,
                      double least_size) {
  double difference = 0;
  double size = least_size;
  for (size_t i = 0; i < reference.size(); ++i) {
    if (!std::isfinite(tested[i]) || !std::isfinite(reference[i])) return INFINITY;
    difference = std::max(difference, std::abs(double{tested[i]} - reference[i]));
    size = std::max(size, std::abs(double{reference[i]}));
  }
  return difference == 0 ? 0 : difference / size;
}

std::vector<float> sample_inputs(const EnvironmentSource& source, const InputLayout& layout,
                                 int rows) {
  const std::unique_ptr<Environment> environment = source.make(1, Purpose::evaluation);
  Random random(0, Stream::check);
  TimeStep step(source.spaces);
  step.outcome.terminated = true;
  FrameHistory history(layout);
  std::vector<float> inputs(static_cast<size_t>(rows) * layout.size());
  for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
    for (int moves = 1 + random.below(10 * layout.history());
         moves > 0 || step.outcome.ended() || step.starting; --moves) {
      int action = kNoAction;
      if (step.outcome.ended()) {
        environment->reset(0, random.next(), step);
        history.clear();
      } else {
        action = random_action(step, random);
        environment->step({&action, 1}, {&step, 1});
      }
      history.push(step.frame, action);
    }
    history.write(&inputs[row * layout.size()]);
  }
  return inputs;
}

Tensors unrolled_outputs(const ModelSpec& spec, const Model& model, std::span<const float> inputs) {
  const int rows = static_cast<int>(inputs.size() / spec.input.size());
  const std::unique_ptr<Evaluator> evaluator = model.evaluator(rows, rows * (kAgreementSteps + 1));
  Predictions out = spec.predictions(rows);
  Random random(0, Stream::check);
  std::vector<int> slots(rows);
  std::vector<int> actions(rows);
  Tensors tensors;
  for (int step = 0; step <= (spec.learns_model ? kAgreementSteps : 0); ++step) {
    const std::vector<int> parents = slots;
    std::iota(slots.begin(), slots.end(), step * rows);
    if (step == 0) {
      evaluator->initial(rows, inputs.data(), out);
    } else if (spec.actions.is_vector()) {
      std::vector<float> vectors(static_cast<size_t>(rows) * spec.actions.encoded_size());
      std::ranges::generate(vectors, [&] { return static_cast<float>(random.uniform(-1, 1)); });
      evaluator->recurrent_by_vectors(parents, vectors, slots, out);
    } else {
      std::ranges::generate(actions, [&] { return random.below(spec.policy_width()); });
      evaluator->recurrent(parents, actions, slots, out);
    }
    std::vector<float> latents;
    for (const int slot : slots)
      std::ranges::copy(evaluator->latent(slot), std::back_inserter(latents));
    tensors.insert(tensors.end(), {latents, out.logits, out.value, out.reward, out.discount});
  }
  return tensors;
}

std::vector<Disagreement> compare_outputs(const ModelSpec& spec, const Tensors& tested_outputs,
                                          const Tensors& reference_outputs) {
  // Each kind of output is compared over all the unrolled steps at once.
  std::vector<Disagreement> worst;
  for (const std::string& name : kTensorNames) {
    std::vector<float> all_tested;
    std::vector<float> all_reference;
    for (size_t i = worst.size(); i < tested_outputs.size(); i += kTensorNames.size()) {
      all_tested.insert(all_tested.end(), tested_outputs[i].begin(), tested_outputs[i].end());
      all_reference.insert(all_reference.end(), reference_outputs[i].begin(),
                           reference_outputs[i].end());
    }
    // The mean of a symmetric distribution is only rounding error, which grows with the bins. So
    // errors are measured against at least a tenth of a bin.
    const Support& support = name == "value" ? spec.value_support : spec.reward_support;
    const bool binned = (name == "value" || name == "reward") && !support.scalar();
    const double bin = binned ? unsquash(support.spacing()) : 0;
    worst.push_back({name, relative_error(all_tested, all_reference, bin / 10)});
  }
  return worst;
}

}  // namespace muzero
