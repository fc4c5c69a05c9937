#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// Who called whom, with what a dump leaves out filled in, so that every function has a caller.
struct CallGraph {
  /// The function that stands for whatever lies outside the profile. It calls the roots.
  static constexpr size_t kOutside = 0;

  /// All the calls that one function made of another.
  struct Call {
    size_t caller, callee;
    double count, self_seconds, total_seconds;
    /// Whether the profile leaves the time or the caller to be guessed.
    bool estimated = false;
  };
  struct Function {
    Row row;
    /// Indices into `calls`. The outgoing calls are sorted, the longest first.
    std::vector<size_t> incoming, outgoing;
  };

  std::vector<Function> functions;
  /// The self times of a function's incoming calls add up to its own.
  std::vector<Call> calls;
};

CallGraph call_graph(const Profile& profile);

}  // namespace muzero::profile
