#pragma once

#include "env/registry.h"

namespace muzero {

/// What the Atari module exports.
struct AtariModule {
  std::unique_ptr<Game> (*make_game)(const EnvSettings&, const std::string& rom, Purpose);
};

}  // namespace muzero
