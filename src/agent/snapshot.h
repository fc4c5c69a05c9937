#pragma once

#include "config/settings.h"

namespace muzero {

/// A trained agent, with all that is needed to play it. It is stored as one safetensors file.
struct Snapshot {
  Settings settings;
  Spaces spaces;
  Weights weights;
  int64_t env_steps = 0;
  int64_t updates = 0;
  /// Whether any action was masked in training. The policy has not learned to avoid such actions.
  bool masked = false;

  ModelSpec spec() const { return {settings.network, spaces, settings.targets.discount}; }
};

std::string snapshot_bytes(const Snapshot& snapshot);
/// `file` names the bytes in error messages.
Snapshot parse_snapshot(std::string bytes, const Path& file);

void save_snapshot(const Snapshot& snapshot, const Path& path);

/// `path` is a weights file or a run's folder. For a folder, `which` is "latest", "best" or the
/// step count of weights that the run kept.
Snapshot load_snapshot(const Path& path, const std::string& which = "latest");

/// Flattens each observation tensor that has four axes. The first release stored a Python
/// environment's spaces that way, so spaces are compared in this form.
Spaces with_flat_stacks(Spaces spaces);

std::string spaces_text(const Spaces& spaces);

/// Throws unless an agent made for `trained` can play in `offered`.
void require_same_spaces(const Spaces& trained, const Spaces& offered, const std::string& agent);

/// Throws, naming the first tensor that differs, unless both have the same names and shapes.
void require_same_tensors(const WeightLayout& wanted, const WeightLayout& trained,
                          const std::string& agent);

/// Throws unless weights trained under `trained` fit the network of `wanted`.
void require_same_network(const Settings& wanted, const Settings& trained,
                          const std::string& agent);

}  // namespace muzero
