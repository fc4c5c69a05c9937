#pragma once

// Resuming a run with other settings than its checkpoint has.

#include "config/settings.h"
#include "run/run_state.h"

namespace muzero {

/// Throws unless a run that has the `stored` settings can go on with the `wanted` ones. `problem`
/// starts the message, and is followed by the keys that cannot change.
void require_resumable(const Settings& wanted, const Settings& stored, const std::string& problem);

/// What changes in how the run learns, from this many steps on.
std::vector<SettingChange> setting_changes(const Settings& wanted, const Settings& stored,
                                           int64_t env_steps);

/// Whether targets now look further ahead than the episodes in progress have waited for, so that
/// those must be cut short.
bool outgrows_open_episodes(const Settings& wanted, const Settings& stored);

/// Makes a checkpoint's state fit the wanted settings. The replay drops by itself what it has no
/// room for.
void adapt_state(const Settings& wanted, const Settings& stored, RunState& state);

/// The contents of changes.jsonl.
std::string changes_text(const std::vector<SettingChange>& changes);

}  // namespace muzero
