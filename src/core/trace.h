#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace muzero {

enum class Phase : uint8_t { environment, select, network, backup, replay, update, checkpoint };
inline constexpr std::array kPhaseNames{"environment", "select", "network",   "backup",
                                        "replay",      "update", "checkpoint"};
using PhaseSeconds = std::array<double, kPhaseNames.size()>;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Adds its lifetime to a phase's total, while a PhaseRecording exists. An inner scope pauses the
/// outer one. In a training run no scope may include a wait for the thread pool, so that the totals
/// are the time that threads really worked.
class PhaseScope {
 public:
  explicit PhaseScope(Phase phase);
  ~PhaseScope();
  PhaseScope(const PhaseScope&) = delete;
  PhaseScope& operator=(const PhaseScope&) = delete;

  /// Ends the present phase and starts another, with one reading of the clock.
  void move_to(Phase phase);

 private:
  Phase phase_;
  int64_t start_ = 0;  // stays 0 while nothing records
  PhaseScope* outer_ = nullptr;
};

/// Measures the time spent in each phase while it exists.
class PhaseRecording {
 public:
  PhaseRecording();
  ~PhaseRecording();
  PhaseRecording(const PhaseRecording&) = delete;
  PhaseRecording& operator=(const PhaseRecording&) = delete;

  /// The time in each phase since this recording began, summed over all threads.
  PhaseSeconds seconds() const;

 private:
  PhaseSeconds before_;
};

}  // namespace muzero
