#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "cli/arguments.h"

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on files' sizes is an error like a full disk
  try {
    return muzero::cli::run_command({words + 1, words + count}, nullptr);
  } catch (const muzero::NeedsPython& error) {
    // Nothing has been written yet, so the package can run the same command from the start.
    std::vector<const char*> command{"python3", "-P", "-m", "muzero"};
    command.insert(command.end(), words + 1, words + count + 1);
    execvp(command[0], const_cast<char* const*>(command.data()));
    std::cerr << "muzero: " << error.what()
              << ", and python3 does not start: " << std::strerror(errno) << '\n';
    return 2;
  }
}
