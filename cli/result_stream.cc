#include "cli/result_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::cli {
namespace {

std::FILE* real_stdout = nullptr;

}  // namespace

void reserve_stdout() {
  std::fflush(stdout);
  real_stdout = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
  if (real_stdout != nullptr) dup2(STDERR_FILENO, STDOUT_FILENO);
}

void release_stdout() {
  if (real_stdout == nullptr) return;
  std::fflush(stdout);
  dup2(fileno(real_stdout), STDOUT_FILENO);
  std::fclose(real_stdout);
  real_stdout = nullptr;
}

void write_result(std::string_view bytes) {
  std::FILE* out = real_stdout != nullptr ? real_stdout : stdout;
  if (std::fwrite(bytes.data(), 1, bytes.size(), out) != bytes.size() || std::fflush(out) != 0)
    throw Error(fmt::format("cannot write the result: {}", std::strerror(errno)));
}

}  // namespace muzero::cli
