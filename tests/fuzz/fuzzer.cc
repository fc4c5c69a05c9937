// muzero_fuzzer CORPUS [libFuzzer's flags]: the folder's name picks the target.

#include <algorithm>
#include <iostream>

#include "core/files.h"
#include "core/text.h"
#include "targets.h"

namespace {

const muzero::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  using namespace muzero;
  const Path given = *count > 1 ? (*words)[1] : "";
  // A single file can be given instead, and the name of its folder then picks the target.
  const Path corpus = std::filesystem::is_regular_file(given) ? given.parent_path() : given;
  for (const FuzzTarget& each : fuzz_targets()) {
    if (corpus.filename() == each.name) target = &each;
  }
  if (target == nullptr) {
    std::cerr << "Give a folder that is named after a target of tests/fuzz/targets.cc.\n";
    std::exit(2);
  }
  if (corpus != given) return 0;
  std::filesystem::create_directories(corpus);
  for (int number = 0; const std::string& example : target->examples())
    write_atomically(corpus / fmt::format("example-{}", number++), example);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  target->try_on({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
