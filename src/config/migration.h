#pragma once

// Lets stored runs resume with their original behaviour after a default or a preset has changed.

#include <cstdint>
#include <string_view>

namespace muzero {

struct Settings;

enum class PresetEdition : uint8_t { current, first };

/// The current name of the preset that the first release called `preset`.
std::string_view successor_of_first_edition(std::string_view preset);

/// The settings, as TOML, that turn a preset back into that of the first release.
std::string_view first_edition_of(std::string_view preset);

/// Takes settings that the first release wrote, and sets the newer keys to what that release did.
void keep_first_release_meaning(Settings& settings);

/// Where `wanted` leaves one of those settings at its default, it takes the stored run's value.
void inherit_first_release_meaning(Settings& wanted, const Settings& stored);

}  // namespace muzero
