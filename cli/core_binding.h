#pragma once

#include "cluster/transport.h"

namespace muzero::cli {

/// The cores that the ranks on this machine have between them, however each one is bound.
int cores_for_job();

/// Warns if mpirun has bound the ranks of a machine to fewer cores than they would use unbound.
/// Every rank calls it, and a lone process with no job. `threads` is 0 unless the user gave them.
void warn_of_core_binding(Job* job, int threads);

}  // namespace muzero::cli
