#pragma once

#include "cluster/transport.h"

namespace muzero::cli {

/// The number of cores that the ranks on this machine may use in total, however each rank is bound.
int cores_for_job();

/// Warns if mpirun has bound the ranks of a machine to fewer cores than they would use unbound.
/// Every rank must call it, and a process that is not in a job passes null. `threads` is the user's
/// thread count, or 0 if none was given.
void warn_of_core_binding(Job* job, int threads);

}  // namespace muzero::cli
