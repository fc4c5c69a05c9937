#include "core/trace.h"

#include <atomic>
#include <utility>

#include "core/timeline.h"

namespace muzero {
namespace {

/// Each thread adds to its own cache line. Threads share one only when there are very many.
struct alignas(64) Totals {
  std::array<std::atomic<int64_t>, kPhaseNames.size()> nanoseconds;
};
std::array<Totals, 256> all_totals;
std::atomic<size_t> threads_seen = 0;
std::atomic<int> recordings = 0;
thread_local PhaseScope* innermost_scope = nullptr;

SliceName name_of(Phase phase) {
  static const auto names = [] {
    std::array<SliceName, kPhaseNames.size()> all{};
    for (size_t i = 0; i < all.size(); ++i) all[i] = slice_name(kPhaseNames[i], "phase");
    return all;
  }();
  return names[static_cast<size_t>(phase)];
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

PhaseScope::PhaseScope(Phase phase) : phase_(phase) {
  if (recordings.load(std::memory_order_relaxed) == 0) return;
  outer_ = std::exchange(innermost_scope, this);
  if (outer_ != nullptr) outer_->move_to(outer_->phase_);
  start_ = outer_ != nullptr ? outer_->start_ : clock_nanoseconds();
}

PhaseScope::~PhaseScope() {
  if (start_ == 0) return;
  move_to(phase_);
  innermost_scope = outer_;
  if (outer_ != nullptr) outer_->start_ = start_;
}

void PhaseScope::move_to(Phase phase) {
  if (start_ == 0) return;
  thread_local Totals& thread_totals = all_totals[threads_seen++ % all_totals.size()];
  const int64_t end = clock_nanoseconds();
  thread_totals.nanoseconds[static_cast<size_t>(phase_)].fetch_add(end - start_,
                                                                   std::memory_order_relaxed);
  if (timeline_detail.load(std::memory_order_relaxed) != Detail::nothing)
    record_slice(name_of(phase_), start_, end);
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
