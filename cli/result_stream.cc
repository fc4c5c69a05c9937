#include "cli/result_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::cli {
namespace {

std::FILE* reserved = nullptr;

}  // namespace

void reserve_stdout() {
  std::fflush(stdout);
  reserved = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
  if (reserved != nullptr) dup2(STDERR_FILENO, STDOUT_FILENO);
}

void release_stdout() {
  if (reserved == nullptr) return;
  std::fflush(stdout);
  dup2(fileno(reserved), STDOUT_FILENO);
  std::fclose(reserved);
  reserved = nullptr;
}

void write_result(std::string_view bytes) {
  std::FILE* out = reserved != nullptr ? reserved : stdout;
  if (std::fwrite(bytes.data(), 1, bytes.size(), out) != bytes.size() || std::fflush(out) != 0)
    throw Error(fmt::format("cannot write the result: {}", std::strerror(errno)));
}

}  // namespace muzero::cli
