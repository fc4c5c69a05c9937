#pragma once

#include <gtest/gtest.h>

#include "agent/agreement.h"
#include "model/torch_backend.h"

namespace muzero {

/// Starts Python inside the tests, and imports the package, which registers the PyTorch back end.
/// Returns false in a build without the package, such as the sanitizers'.
bool start_pytorch();

#define REQUIRE_PYTORCH() \
  if (!start_pytorch()) GTEST_SKIP() << "this build has no Python package"

/// Whether $MUZERO_PYTORCH_RESULTS names a folder. A build with PyTorch then writes its results
/// there, and one without, such as a cross-compiled one, reads them.
bool shares_pytorch_results();

/// What `compute` gives with PyTorch. A test's calls must come in the same order in every build.
Tensors from_pytorch(const std::function<Tensors()>& compute);

#define REQUIRE_PYTORCH_RESULTS()                    \
  if (!start_pytorch() && !shares_pytorch_results()) \
  GTEST_SKIP() << "this build has no Python package"

}  // namespace muzero
