#pragma once

#include "autoconfig/choose_rules.h"
#include "config/settings.h"

namespace muzero {

/// Returns the settings that it is given, with the user's own choices applied on top.
using UserChoices = std::function<Settings(Settings)>;

/// The reanalyse.imitation of an offline run, unless the user chooses another.
inline constexpr double kOfflineImitation = 1;

struct InferredSettings {
  Settings settings;
  /// Unless 0, the time limit cut random play short after this many moves.
  int moves_before_timeout = 0;
  RulesChoice rules = {};
};

/// What the user asked for, beside settings.
struct UserWishes {
  /// The run stops at a number of steps.
  bool limits_steps = false;
  /// Modules of their own will replace some of the layers.
  bool has_modules = false;
  /// The episodes that an offline run learns from, and otherwise null.
  const EpisodeLog* offline_log = nullptr;
};

/// A network and settings for an environment, from its spaces and a little random play. The user's
/// choices stand, and the rest is fitted to them. docs/tuning.md explains the recipe.
InferredSettings infer_settings(const EnvironmentSource& source, const UserChoices& with_choices,
                                const ProbeLimits& limits, const UserWishes& wishes = {});

/// Whether settings that already have a network need network.value_per_player turned on. It is
/// false if the user has chosen that setting.
bool needs_value_per_player(const EnvironmentSource& source, const UserChoices& with_choices,
                            const ProbeLimits& limits);

}  // namespace muzero
