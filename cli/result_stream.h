#pragma once

// Standard output, where a program reads it and so nothing but the result may appear.

#include <string_view>

namespace muzero::cli {

/// From now on all else that is printed, by any library or language, goes to standard error.
void reserve_stdout();
/// Undoes that, for a process that is about to run another program.
void release_stdout();
/// To the real standard output.
void write_result(std::string_view bytes);

}  // namespace muzero::cli
