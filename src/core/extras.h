#pragma once

#include <string>
#include <string_view>

#include "muzero/error.h"

namespace muzero {

/// An optional part of muzero is needed, and is not installed.
class MissingExtra : public InputError {
 public:
  /// `extra` is its name in pip's brackets and in MUZERO_EXTRAS. `problem` says what needs it.
  MissingExtra(std::string_view extra, std::string_view problem);

  const std::string& extra() const { return extra_; }

 private:
  std::string extra_;
};

/// Whether the module `name` lies beside the engine's library.
bool has_module(const std::string& name);

/// Loads that module, and returns its `muzero_module` object.
const void* load_module(const std::string& name);

/// Loads a module that is built with the tools, and throws MissingExtra if it is absent. ./run
/// builds the tools only when they are first needed.
const void* load_tool_module(const std::string& name);

}  // namespace muzero
