#include "train/memory.h"

#include "agent/backends.h"
#include "agent/planner.h"
#include "core/text.h"
#include "cpu/simd_model.h"

namespace muzero {

MemoryNeed estimate_memory(const Settings& settings, const Network& network) {
  constexpr double kFloat = sizeof(float);
  // Parameters, gradients, two moments; the actors' and the best weights; two sets of four
  // while a checkpoint is gathered and written.
  constexpr double kWeightCopies = 14;
  constexpr double kEmulatorBytes = 1e6;
  const auto floats = [](auto count) { return kFloat * static_cast<double>(count); };
  const bool on_cpu = settings.train.device == "cpu";
  const bool simd_learner = learning_backend(settings, network) == Backend::simd;
  const bool simd_actors = acting_backend(settings) == Backend::simd;
  const double steps = network.steps_for(settings.targets.unroll_steps);
  const double inputs =
      network.has_consistency() || network.learns_codes() ? 1 + settings.targets.unroll_steps : 1;
  const int samples = samples_for(network, settings.search);

  MemoryNeed need;
  need.weights = floats(network.layout.parameters) *
                     (kWeightCopies + (simd_learner ? 1 + thread_count(settings) : 0)) +
                 (simd_actors ? simd_model_bytes(network) : 0);

  const double activations =
      floats(network.representation.activations()) +
      steps * floats(network.dynamics.activations() + network.reward.activations()) +
      (steps + 1) * floats(network.prediction.activations());
  // The SIMD learner keeps a gradient beside each activation, and autograd only a few at a time.
  const double kept = simd_learner ? 2 : on_cpu ? 1 : 0;
  need.learner =
      settings.train.batch_size * (inputs * floats(network.input.size()) +
                                   (steps + 1) * floats(network.actions) + kept * activations);

  const double latents =
      simd_actors || on_cpu
          ? (settings.search.simulations + 1.0) *
                floats(network.real_rules ? 0 : network.latent().size() + network.memory)
          : 0;
  need.actors =
      settings.actor.games *
      (Search::bytes_per_tree(settings.search, samples > 0 ? samples : network.policy_width()) +
       latents + 2 * floats(network.input.size()) +
       (settings.env.name == "atari" ? kEmulatorBytes : 0));

  const auto capacity = static_cast<double>(settings.replay.capacity);
  const double positions = std::min(capacity, static_cast<double>(settings.train.env_steps));
  const double uncompressed =
      static_cast<double>(network.input.frame_bytes() + sizeof(Move)) +
      floats(samples > 0 ? samples * (2 + network.controls) : network.actions);
  need.replay = std::min(positions * uncompressed, 1e6 * settings.replay.memory_mb) +
                capacity * (settings.replay.priority_exponent > 0 ? 48 : 16);
  return need;
}

void require_memory(const MemoryNeed& need, double available) {
  if (need.total() <= available) return;
  throw InputError(
      concat("this run needs about ", readable_bytes(need.total()), " of memory, and there is ",
             readable_bytes(available), ". The learner takes ", readable_bytes(need.learner),
             " (lower train.batch_size), the replay ", readable_bytes(need.replay),
             " (replay.memory_mb, replay.capacity), the actors ", readable_bytes(need.actors),
             " (actor.games, search.simulations) and the weights ", readable_bytes(need.weights)));
}

}  // namespace muzero
