#include "autoconfig/infer_settings.h"

#include <cstring>
#include <utility>

#include "core/text.h"

namespace muzero {
namespace {

constexpr int kProbeMoves = 2000;
constexpr int kInferredMaxSteps = 27'000;

/// The running mean and spread of each channel of the float tensors, by Welford's method.
class ChannelStatistics {
 public:
  explicit ChannelStatistics(const Spaces& spaces) : spaces_(spaces) {}

  void add(const uint8_t* frame) {
    size_t first = 0;
    for (const TensorSpec& tensor : spaces_.observation) {
      const size_t count =
          tensor.type == DataType::float32 ? InputLayout::shape_of(tensor).channels : 0;
      channels_.resize(std::max(channels_.size(), first + count));
      for (size_t i = 0; count > 0 && i < tensor.values(); ++i) {
        float value = 0;
        std::memcpy(&value, frame + i * sizeof value, sizeof value);
        Channel& channel = channels_[first + i % count];
        const double delta = value - channel.mean;
        channel.mean += delta / ++channel.count;
        channel.squares += delta * (value - channel.mean);
        channel.largest_delta =
            std::max(channel.largest_delta, channel.count > 1 ? std::abs(delta) : 0);
      }
      first += count;
      frame += tensor.bytes();
    }
  }

  void write(NetworkSettings& network) const {
    // Rounding keeps the settings readable, and independent of the last bit of the sums.
    const auto rounded = [](double number) { return std::stod(fmt::format("{:g}", number)); };
    for (const Channel& channel : channels_) {
      // A channel that is almost always zero must not be scaled up to a huge value when it is not.
      const double spread =
          std::max(std::sqrt(channel.squares / channel.count), channel.largest_delta / 4);
      network.input_mean.push_back(rounded(channel.mean));
      network.input_scale.push_back(
          rounded(1 / (spread > 1e-30 ? spread : std::max(std::abs(channel.mean), 1.0))));
    }
  }

 private:
  struct Channel {
    double count = 0, mean = 0, squares = 0, largest_delta = 0;
  };
  const Spaces& spaces_;
  std::vector<Channel> channels_;
};

Layer hidden(int units) { return {.units = units, .activation = Activation::relu}; }

/// Shrinks each image with convolutions, and joins all the tensors in one vector.
Layers encoders(const Spaces& spaces) {
  constexpr int kLargestBoard = 10;
  Layers layers;
  std::vector<std::string> parts;
  for (const TensorSpec& tensor : spaces.observation) {
    const Shape shape = InputLayout::shape_of(tensor);
    parts.push_back(tensor.name);
    // Only images and boards of at least 5×5 get convolutions. A table of features does not.
    if (tensor.shape.size() != 3 || std::min(shape.height, shape.width) < 5) continue;
    std::vector<std::string> from{tensor.name};
    int side = std::min(shape.height, shape.width);
    do {
      const bool shrinks = side > kLargestBoard;
      layers.push_back({.type = "conv",
                        .units = shrinks && !from.empty() ? 16 : 32,
                        .kernel = shrinks ? 4 : 3,
                        .stride = shrinks ? 2 : 1,
                        .activation = Activation::relu,
                        .from = std::exchange(from, {})});
      side /= 2;
    } while (side > kLargestBoard);
    parts.back() = layers.back().name = tensor.name + " features";
  }
  if (parts.size() == 1) return layers;
  // Images of different sizes cannot be joined, so each first becomes a vector.
  for (size_t i = 0; i < parts.size(); ++i) {
    if (InputLayout::shape_of(spaces.observation[i]).pixels() == 1) continue;
    layers.push_back(hidden(128));
    layers.back().from = {parts[i]};
    parts[i] = layers.back().name = spaces.observation[i].name + " vector";
  }
  layers.push_back({.type = "concat", .from = parts});
  return layers;
}

void design_network(const Spaces& spaces, NetworkSettings& network) {
  size_t values = 0;
  for (const TensorSpec& tensor : spaces.observation) values += tensor.values();
  const int width = values + spaces.actions <= 64 ? 128 : 256;
  network.representation = encoders(spaces);
  network.representation.insert(network.representation.end(),
                                {hidden(width), {.units = width / 2, .norm = Norm::layer}});
  network.dynamics = {hidden(width),
                      {.units = width / 2},
                      {.type = "add", .from = {"latent"}},
                      {.type = "layer_norm"}};
  network.reward_from = network.dynamics[0].name = "hidden";
  network.prediction = {hidden(width)};
}

}  // namespace

InferredSettings infer_settings(const EnvironmentSource& source, bool models_chance,
                                const ProbeLimits& limits) {
  const Spaces& spaces = source.spaces;
  ChannelStatistics statistics(spaces);
  double largest_reward = 0;
  double all_rewards = 0;
  const int moves = play_at_random(source, kProbeMoves, limits, [&](const TimeStep& step) {
    statistics.add(step.frame.data());
    all_rewards += std::abs(step.outcome.rewards[0]);
    for (const float reward : step.outcome.rewards)
      largest_reward = std::max<double>(largest_reward, std::abs(reward));
  });

  Settings s;
  statistics.write(s.network);
  design_network(spaces, s.network);
  s.network.reward_bins = 17;
  s.network.reward_limit = std::clamp(2 * (largest_reward > 0 ? largest_reward : 1), 1e-12, 1e12);
  s.network.value_bins = spaces.players == 2 ? 31 : 95;
  s.env.max_steps = kInferredMaxSteps;
  s.search.gumbel_scale = 0.03;
  // Where rewards are rare, a policy that became certain too soon would never find them.
  s.search.prior_temperature = 1.25;
  // Stored actions were chosen after the random outcome was seen, so a deterministic model wrongly
  // learns that the action causes the outcome. A deeper search would exploit that error.
  if (!models_chance && spaces.players == 1 &&
      fraction_stochastic(source, kProbeMoves / 4, limits) > 0.2)
    s.search.max_depth = 1;
  s.actor.games = (48 + source.group - 1) / source.group * source.group;
  s.actor.random_share = spaces.players == 2 ? 0.15 : 0.02;
  s.train.env_steps = 1'000'000;
  s.train.batch_size = 256;
  s.train.updates_per_step = 0.025;
  s.train.warmup_steps = 2000;
  s.targets = {.discount = 0.99,
               .unroll_steps = 3,
               .td_steps = spaces.players == 2 ? 3 : 50,
               .loss_weights = {.value = 2, .reward = 2}};
  s.optimizer.weight_decay = 0.02;
  // Continuous control usually gives a reward at every step, so short targets are enough.
  if (!spaces.low.empty()) s.targets.td_steps = 5;
  s.replay.capacity = 200'000;
  // Rewards may come far more often once the agent plays well.
  const double frequency = largest_reward > 0 ? 8 * all_rewards / largest_reward / moves : 0;
  InferredSettings inferred{s, spaces.players == 2 ? 0 : std::min(frequency, 1.0),
                            moves < kProbeMoves ? moves : 0};
  if (limits.interrupted()) throw Cancelled();
  inferred.fit_value_support();
  return inferred;
}

void InferredSettings::fit_value_support() {
  // A support far wider than the returns would drown small differences between them.
  constexpr double kMinRewards = 8;
  const double horizon = 1 / std::max(1 - settings.targets.discount, 1e-3);
  const double rewards =
      std::clamp(reward_frequency * horizon, kMinRewards, std::max(horizon, kMinRewards));
  settings.network.value_limit =
      std::min(std::stod(fmt::format("{:g}", 0.6 * settings.network.reward_limit * rewards)), 1e12);
}

}  // namespace muzero
