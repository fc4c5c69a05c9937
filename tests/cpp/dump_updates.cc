// muzero_dump_updates SETTINGS.toml: makes three updates on random batches, and prints as JSON
// what went in and what came out.

#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/backends.h"
#include "random_batch.h"

namespace muzero {
namespace {

using Json = nlohmann::json;

Json named(const WeightLayout& layout, const Weights& weights) {
  Json tensors;
  for (const TensorInfo& tensor : layout.tensors) {
    tensors[tensor.name] = {
        {"shape", tensor.shape},
        {"values", std::vector(weights.at(tensor), weights.at(tensor) + tensor.size())}};
  }
  return tensors;
}

Json dump(const Settings& settings) {
  const ModelSpec spec(settings.network, open_environment(settings.env).spaces,
                       settings.targets.discount);
  ThreadPool pool(thread_count(settings));
  const std::unique_ptr<Learner> learner = make_learner(settings, spec, pool);
  learner->restore(LearnerState::starting_from(random_weights(spec.layout, 0)));
  Json record{{"before", named(spec.layout, learner->weights())}};
  for (int update = 0; update < 3; ++update) {
    const Batch batch =
        random_batch(spec, settings.train.batch_size, settings.targets.unroll_steps, update);
    std::vector<float> root_values(batch.rows);
    const double loss = learner->compute_gradients(batch, root_values).total();
    record["updates"].push_back(
        {{"inputs", batch.inputs},
         {"actions", batch.actions},
         {"loss", loss},
         {"reward", {batch.reward.values, batch.reward.weights}},
         {"value", {batch.value.values, batch.value.weights}},
         {"policy", {batch.policy.values, batch.policy.weights}},
         {"gradients", named(spec.layout, {learner->gradients(), learner->weights().statistics})}});
    learner->apply_gradients(settings.optimizer.learning_rate);
  }
  record["after"] = named(spec.layout, learner->weights());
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
