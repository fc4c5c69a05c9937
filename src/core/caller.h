#pragma once

// An error message must name an option as the user would type it, which differs between the command
// line, Python and C++.

#include <cstdint>
#include <string_view>

namespace muzero {

enum class Caller : uint8_t { cpp, command, python };

/// Says which front end is running this process. It is C++ until another says otherwise.
void set_caller(Caller caller);

/// One option, as each front end spells it. It formats as the present caller's spelling.
struct OptionName {
  std::string_view command, python, cpp = command;
};
std::string_view format_as(const OptionName& name);

inline constexpr OptionName kDataOption{"--data", "episodes=", "muzero train --data"};
inline constexpr OptionName kEnvOption{"--env", "env="};
inline constexpr OptionName kInitFromOption{"--init-from",
                                            "init_from=", "muzero train --init-from"};
inline constexpr OptionName kOutOption{"--out", "out=", "Training::out"};
inline constexpr OptionName kResumeOption{"--resume", "resume=True", "Training::resume"};
inline constexpr OptionName kSettingsOption{"--set", "settings", "Training::settings"};

}  // namespace muzero
