#pragma once

#include <gtest/gtest.h>

#include "model/torch_backend.h"

namespace muzero {

/// Starts Python inside the tests, and imports the package, which registers the PyTorch back end.
/// False in a build without the package, such as the sanitizers'.
bool start_pytorch();

#define REQUIRE_PYTORCH() \
  if (!start_pytorch()) GTEST_SKIP() << "this build has no Python package"

}  // namespace muzero
