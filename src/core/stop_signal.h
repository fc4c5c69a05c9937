#pragma once

#include <atomic>
#include <cmath>

#include "muzero/error.h"

namespace muzero {

/// Work was dropped, because it did not come to a clean stop in time.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

/// Asks work on other threads to stop. That work first gets some time to stop where it can resume
/// exactly, and after that its next `check` throws.
class StopSignal {
 public:
  explicit StopSignal(double grace_seconds) : grace_seconds_(grace_seconds) {}

  /// Safe in a signal handler.
  void interrupt();
  bool interrupted() const { return interrupted_at_ < INFINITY; }
  double seconds_since_interrupt() const;
  /// Cancels at that time even with no interrupt. Infinity takes it back.
  void cancel_in(double seconds);
  /// For work that cannot be dropped, such as one rank's part of a round.
  void never_cancel() { cancels_ = false; }

  bool cancelled() const;
  void check() const {
    if (cancelled()) throw Cancelled();
  }

 private:
  double grace_seconds_;
  std::atomic<bool> cancels_ = true;
  std::atomic<double> interrupted_at_ = INFINITY;
  std::atomic<double> deadline_ = INFINITY;
};

}  // namespace muzero
