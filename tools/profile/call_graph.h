#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// The graph of calls between functions. Calls that a dump leaves out are filled in, so that every
/// function has a caller.
struct CallGraph {
  /// The function that stands for whatever lies outside the profile. It calls the roots.
  static constexpr size_t kOutside = 0;

  /// All the calls from one function to another.
  struct Call {
    size_t caller, callee;
    double count, self_seconds, total_seconds;
    /// Whether the time or the caller had to be estimated.
    bool estimated = false;
  };
  struct Function {
    Row row;
    /// Indices into `calls`. The outgoing calls are sorted, the longest first.
    std::vector<size_t> incoming, outgoing;
  };

  std::vector<Function> functions;
  /// The self times of a function's incoming calls add up to the function's self time.
  std::vector<Call> calls;
};

CallGraph call_graph(const Profile& profile);

}  // namespace muzero::profile
