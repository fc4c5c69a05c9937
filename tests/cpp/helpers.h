#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "config/settings.h"
#include "core/text.h"
#include "muzero/error.h"

namespace muzero {

inline std::string read_source_file(const char* name) {
  return read_file(Path(MUZERO_SOURCE_DIR) / name);
}

/// The message of the error that `work` throws.
template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_REFUSED(statement, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error_of([&] { statement; }))

inline Settings settings_with(const char* preset, const std::vector<std::string>& assignments) {
  Settings settings = load_settings(preset);
  override_settings(settings, assignments);
  return settings;
}

inline std::vector<float> column_of(const Batch& batch, const std::string& name) {
  return {batch.column(name).begin(), batch.column(name).end()};
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "muzero-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot create " + name);
    path_ = name;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Path operator/(const char* name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace muzero
