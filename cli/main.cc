#include <csignal>
#include <cstring>
#include <iostream>

#include "cli/arguments.h"
#include "cli/restart.h"
#include "model/torch_backend.h"

int main(int count, char** words) {
  using muzero::cli::Interpreter;
  // A write past the file size limit then fails with an error, as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<std::string> arguments(words + 1, words + count);
  const auto restart = [&](Interpreter interpreter, const std::exception& reason) {
    muzero::cli::restart_in_python(interpreter, arguments);
    std::cerr << "muzero: " << reason.what()
              << ", and python3 does not start: " << std::strerror(errno) << '\n';
    return muzero::cli::kBadInput;
  };
  try {
    return muzero::cli::run_command(arguments, nullptr);
  } catch (const muzero::NeedsPython& reason) {
    return restart(Interpreter::from_path, reason);
  } catch (const muzero::NeedsPyTorch& reason) {
    return restart(Interpreter::from_build, reason);
  }
}
