#pragma once

// Keeps standard output for a command's result alone, for when another program reads it.

#include <string_view>

namespace muzero::cli {

/// From now on everything else that is printed, by any library or language, goes to standard error.
void reserve_stdout();
/// Undoes reserve_stdout(), for a process that is about to run another program.
void release_stdout();
/// Writes to the real standard output, whether or not it is reserved.
void write_result(std::string_view bytes);

}  // namespace muzero::cli
