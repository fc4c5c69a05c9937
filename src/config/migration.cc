#include "config/migration.h"

#include "config/settings.h"

namespace muzero {

std::string_view first_edition_of(std::string_view preset) {
  if (preset == "atari-100k") {
    return R"(
      actor.max_steps = 0
      train.root_weight = 1
      optimizer.warmup = 0.03
      replay.importance_rises = false)";
  }
  if (preset == "atari-paper") {
    return R"(
      train.value_weight = 0.25
      optimizer.clip_norm = 5)";
  }
  return "";
}

void keep_first_release_meaning(Settings& settings) {
  if (settings.optimizer.warmup > 0) settings.optimizer.warmup_from = WarmupStart::first_step;
  if (settings.network.prefix_units > 0 && settings.network.prefix_limit == 0)
    settings.network.prefix_limit = settings.network.reward_limit;
}

void inherit_first_release_meaning(Settings& wanted, const Settings& stored) {
  if (wanted.optimizer.warmup_from == WarmupStart::first_update)
    wanted.optimizer.warmup_from = stored.optimizer.warmup_from;
  if (wanted.network.prefix_limit == 0) wanted.network.prefix_limit = stored.network.prefix_limit;
}

}  // namespace muzero
