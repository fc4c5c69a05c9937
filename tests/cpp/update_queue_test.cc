// Compares the PyTorch learner's queue, which gets frames as bytes, with the SIMD learner, which
// gets them as floats.

#include "model/update_queue.h"

#include "agent/agreement.h"
#include "helpers.h"
#include "pytorch.h"
#include "replay/sampler.h"
#include "simd/simd_learner.h"

namespace muzero {
namespace {

constexpr const char* kQueuedNetwork = R"([network]
history = 3
match_latents = true
stacked_images = true
representation = [{ type = "dense", units = 9, activation = "tanh" }]
dynamics = [{ type = "dense", units = 9, activation = "tanh" }]
[train]
unroll_steps = 2
augment_shift = 2
augment_intensity = 0.1
[optimizer]
name = "sgd"
clip_norm = 0.5
)";

/// The episodes are short, so that many rows' histories reach back before the start.
Replay replay_of_random_frames(const Settings& settings, const Spaces& spaces) {
  Replay replay(settings.replay, settings.targets.lookahead());
  Random random(0, Stream::check);
  std::vector<uint8_t> frame(spaces.frame_bytes());
  const std::vector<float> policy(spaces.actions, 1 / static_cast<float>(spaces.actions));
  const std::vector<uint8_t> legal(spaces.actions, 1);
  for (int number = 0; number < 4; ++number) {
    Episode episode{.number = number, .ending = Ending::terminated};
    for (int move = 0; move < 5; ++move) {
      // Bytes below 64 also give small, finite numbers where they are read as floats.
      std::ranges::generate(frame, [&] { return random.below(64); });
      episode.add({.action = random.below(spaces.actions), .value = 1}, frame, policy, legal, {},
                  {});
      episode.add_rewards(spaces.players, 0.5F);
    }
    replay.add(episode);
  }
  return replay;
}

void expect_queue_learns_alike(const std::vector<std::string>& overrides) {
  constexpr int kRows = 12;
  constexpr double kRate = 0.1;
  // The screen has an odd number of bytes, so the floats after it are not aligned.
  const Spaces spaces{{{"screen", DataType::uint8, {5, 7, 3}, 1.0F / 64},
                       {"numbers", DataType::float32, {2}},
                       {"stack", DataType::uint8, {2, 4, 3, 3}, 1.0F / 64}},
                      3};
  Settings settings = parse_settings(kQueuedNetwork, "test");
  override_settings(settings, overrides);
  const ModelSpec spec(settings.network, spaces, 0.9);
  const Replay replay = replay_of_random_frames(settings, spaces);
  ThreadPool pool(1);
  const auto simd = make_simd_learner(spec, settings.optimizer, kRows, 2, pool);
  const auto torch =
      torch_backend().make_learner(spec, settings.optimizer, 2, {.cuda_graph = true});
  const Weights start = random_weights(spec.layout, 0);
  for (Learner* learner : {simd.get(), torch.get()})
    learner->restore(LearnerState::starting_from(start));
  UpdateQueue& queue = *torch->queue(kRows);
  std::vector<float> root_values(kRows);
  for (int update = 0; update < 6; ++update) {
    const int slot = update % UpdateQueue::kSlots;
    ASSERT_EQ(queue.frame_memory(slot).size(), Batch::frame_memory_size(spec, kRows, 2));
    Sampler as_floats(spec, settings.targets, kRows);
    Sampler as_bytes(spec, settings.targets, kRows, 0, queue.frame_memory(slot));
    queue.start(slot, as_bytes.sample(replay, 0, update, pool), kRate, start.statistics);
    const UpdateResult result = queue.finish(slot);
    for (const auto& [name, loss] :
         simd->compute_gradients(as_floats.sample(replay, 0, update, pool), root_values))
      EXPECT_NEAR(result.losses.at(name), loss, 1e-4 * loss) << name;
    EXPECT_LT(relative_error(result.root_values, root_values), 1e-3);
    EXPECT_NEAR(result.gradient_norm / simd->apply_gradients(kRate), 1, 1e-4);
  }
  EXPECT_LT(relative_error(torch->weights().parameters, simd->weights().parameters), 1e-5);
  EXPECT_NE(torch->weights().parameters, start.parameters);
}

TEST(UpdateQueue, LearnsFromBytesAsTheSimdLearnerDoesFromFloats) {
  REQUIRE_PYTORCH();
  expect_queue_learns_alike({"network.action_history=true", "network.input_mean=[0.5, -1]",
                             "network.history_differences=true"});
  expect_queue_learns_alike({"network.history_padding=first_frame", "train.augment_shift=0",
                             "network.standardize_inputs=true"});
}

}  // namespace
}  // namespace muzero
