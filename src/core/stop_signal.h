#pragma once

#include <atomic>
#include <cmath>

#include "muzero/error.h"

namespace muzero {

/// Thrown when work is abandoned because it did not come to a clean stop in time.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

/// Asks work on other threads to stop. The work first gets a grace period, to stop at a point from
/// which it can resume exactly. After that its next `check` throws.
class StopSignal {
 public:
  explicit StopSignal(double grace_seconds) : grace_seconds_(grace_seconds) {}

  /// Starts the grace period. It is safe to call from a signal handler.
  void interrupt();
  bool interrupted() const { return interrupted_at_ < INFINITY; }
  double seconds_since_interrupt() const;
  /// Cancels the work after `seconds`, even without an interrupt. Infinity clears the deadline.
  void cancel_in(double seconds);
  /// Turns cancellation off, for work that cannot be abandoned, such as one rank's part of a round.
  void never_cancel() { cancellable_ = false; }

  bool cancelled() const;
  void check() const {
    if (cancelled()) throw Cancelled();
  }

 private:
  double grace_seconds_;
  std::atomic<bool> cancellable_ = true;
  std::atomic<double> interrupted_at_ = INFINITY;
  std::atomic<double> deadline_ = INFINITY;
};

}  // namespace muzero
