#include "core/trace.h"

#include <atomic>

namespace muzero {
namespace {

/// Threads add to cache lines of their own, and share one only when there are very many.
struct alignas(64) Totals {
  std::array<std::atomic<int64_t>, kPhaseNames.size()> nanoseconds;
};
std::array<Totals, 256> all_totals;
std::atomic<size_t> threads_seen = 0;
std::atomic<int> recordings = 0;

int64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

PhaseSeconds total_seconds() {
  PhaseSeconds seconds{};
  for (const Totals& totals : all_totals) {
    for (size_t i = 0; i < seconds.size(); ++i) {
      seconds[i] += 1e-9 * static_cast<double>(totals.nanoseconds[i]);
    }
  }
  return seconds;
}

}  // namespace

TraceScope::TraceScope(Phase phase)
    : phase_(phase), start_(recordings.load(std::memory_order_relaxed) > 0 ? now() : 0) {}

TraceScope::~TraceScope() { move_to(phase_); }

void TraceScope::move_to(Phase phase) {
  if (start_ == 0) return;
  thread_local Totals& mine = all_totals[threads_seen++ % all_totals.size()];
  const int64_t end = now();
  mine.nanoseconds[static_cast<size_t>(phase_)].fetch_add(end - start_, std::memory_order_relaxed);
  phase_ = phase;
  start_ = end;
}

PhaseRecording::PhaseRecording() : before_(total_seconds()) { ++recordings; }

PhaseRecording::~PhaseRecording() { --recordings; }

PhaseSeconds PhaseRecording::seconds() const {
  PhaseSeconds seconds = total_seconds();
  for (size_t i = 0; i < seconds.size(); ++i) seconds[i] -= before_[i];
  return seconds;
}

}  // namespace muzero
