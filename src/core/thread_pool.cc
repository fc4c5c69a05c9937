#include "core/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "core/timeline.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace muzero {
namespace {

thread_local int current_depth = 0;

/// Flushes denormal numbers to zero while it exists. A network's dead units decay into them, and
/// x86 cores multiply them many times slower.
class FlushDenormals {
#ifdef __SSE2__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushAndTreatAsZero); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushAndTreatAsZero = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

struct ThreadPool::Loop {
  const std::function<void(int)>& task;
  int count;
  int depth;
  std::atomic<int> next = 0;
  std::atomic<int> helpers = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work() {
    [[maybe_unused]] const FlushDenormals flush;
    const int outer_depth = std::exchange(current_depth, depth + 1);
    for (int i = next++; i < count && !failed; i = next++) {
      try {
        task(i);
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
    }
    current_depth = outer_depth;
  }
};

ThreadPool::ThreadPool(int threads) {
  for (int i = 1; i < threads; ++i) {
    workers_.emplace_back([this, i] {
      name_this_thread("worker " + std::to_string(i));
      for (uint32_t seen = change_count_; !closing_; seen = change_count_) {
        if (!help_with_loop(0)) wait_for_change(seen);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  closing_ = true;
  notify_change();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int count, const std::function<void(int)>& task) {
  Loop loop{task, count, current_depth};
  if (count <= 1 || workers_.empty()) {
    loop.work();
  } else {
    {
      const std::scoped_lock lock(mutex_);
      loops_.push_back(&loop);
    }
    notify_change();
    loop.work();
    {
      const std::scoped_lock lock(mutex_);
      std::erase(loops_, &loop);
    }
    // While it waits, the caller helps only with more deeply nested loops. A task of an outer loop
    // could keep it busy long after its own loop has ended.
    for (uint32_t seen = change_count_; loop.helpers > 0; seen = change_count_) {
      if (!help_with_loop(loop.depth + 1)) wait_for_change(seen);
    }
  }
  if (loop.error) std::rethrow_exception(loop.error);
}

bool ThreadPool::help_with_loop(int min_depth) {
  Loop* joined = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    const auto open = std::ranges::find_if(loops_, [&](const Loop* loop) {
      return loop->depth >= min_depth && loop->next < loop->count && !loop->failed;
    });
    if (open == loops_.end()) return false;
    joined = *open;
    ++joined->helpers;
  }
  joined->work();
  if (--joined->helpers == 0) notify_change();
  return true;
}

// It spins before it sleeps, since waking a thread takes longer than the gaps between the loops of
// one small update.
void ThreadPool::wait_for_change(uint32_t seen) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (change_count_ == seen && std::chrono::steady_clock::now() < deadline)
    std::this_thread::yield();
  change_count_.wait(seen);
}

void ThreadPool::notify_change() {
  ++change_count_;
  change_count_.notify_all();
}

}  // namespace muzero
