#include "core/stop_signal.h"

#include <algorithm>
#include <chrono>

namespace muzero {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void StopSignal::interrupt() {
  if (!interrupted()) interrupted_at_ = now();
}

double StopSignal::seconds_since_interrupt() const { return now() - interrupted_at_; }

void StopSignal::cancel_in(double seconds) { deadline_ = now() + seconds; }

bool StopSignal::cancelled() const {
  const double limit = std::min<double>(interrupted_at_ + grace_seconds_, deadline_);
  return limit < INFINITY && cancellable_ && now() >= limit;
}

}  // namespace muzero
