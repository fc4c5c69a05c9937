// muzero_dump_updates SETTINGS.toml: makes three updates on random batches, and prints as JSON
// what went in and what came out.

#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/backends.h"
#include "agent/gradient_agreement.h"
#include "bench/measuring.h"
#include "config/settings.h"
#include "pytorch.h"

namespace muzero {
namespace {

using Json = nlohmann::json;

Json tensors_by_name(const WeightLayout& layout, const Weights& weights) {
  Json tensors;
  for (const TensorInfo& tensor : layout.tensors) {
    tensors[tensor.name] = {
        {"shape", tensor.shape},
        {"values", std::vector(weights.at(tensor), weights.at(tensor) + tensor.size())}};
  }
  return tensors;
}

Json dump(const Settings& settings) {
  // With one player, every variant can use a board game's small images.
  Spaces spaces = open_environment(settings.env).spaces;
  spaces.players = 1;
  const ModelSpec spec(settings.network, spaces, settings.targets.discount);
  if (settings.compute.uses_torch()) start_pytorch();
  ThreadPool pool(settings.compute.thread_count());
  const std::unique_ptr<Learner> learner =
      make_learner(settings.compute, spec, settings.optimizer, settings.train.batch_size,
                   settings.targets.unroll_steps, pool);
  learner->restore(LearnerState::starting_from(random_weights(spec.layout, 0)));
  Json record{{"before", tensors_by_name(spec.layout, learner->weights())}};
  for (int update = 0; update < 3; ++update) {
    const Batch batch =
        random_batch(spec, settings.train.batch_size, settings.targets.unroll_steps, update);
    std::vector<float> root_values(batch.rows());
    const double loss = total_of(learner->compute_gradients(batch, root_values));
    Json entry{{"loss", loss},
               {"gradients", tensors_by_name(spec.layout, {learner->gradients(),
                                                           learner->weights().statistics})}};
    for (int i = 0; i < batch.columns(); ++i)
      entry[spec.columns[i].name] = std::vector(batch.column(i).begin(), batch.column(i).end());
    record["updates"].push_back(entry);
    learner->apply_gradients(settings.optimizer.learning_rate);
  }
  record["after"] = tensors_by_name(spec.layout, learner->weights());
  return record;
}

}  // namespace
}  // namespace muzero

int main(int count, char** words) try {
  std::cout << muzero::dump(muzero::load_settings(count > 1 ? words[1] : ""));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
