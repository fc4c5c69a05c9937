#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace muzero {

/// Runs parallel loops on a fixed set of threads, which includes the caller's. Loops may nest: a
/// thread that runs out of outer tasks helps with the inner ones.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls task(0) … task(count - 1), started in that order, with denormal numbers flushed to
  /// zero. After a task throws no more are started, and the caller gets the exception.
  template <class Task>
  void for_each(int count, const Task& task) {
    run(count, std::cref(task));
  }

  /// Calls task(begin, end) over 0 … count in chunks of at most `chunk_size`.
  template <class Task>
  void for_ranges(int64_t count, int64_t chunk_size, const Task& task) {
    for_each(static_cast<int>((count + chunk_size - 1) / chunk_size),
             [&](int i) { task(i * chunk_size, std::min(count, (i + 1) * chunk_size)); });
  }

 private:
  struct Loop;

  void run(int count, const std::function<void(int)>& task);
  /// Works on a loop that is nested at least `min_depth` deep. Returns false if none has tasks
  /// left.
  bool help_with_loop(int min_depth);
  void wait_for_change(uint32_t seen);
  void notify_change();

  std::mutex mutex_;  // held only to add, join or remove a loop, never around a task
  std::vector<Loop*> loops_;
  /// Goes up whenever a waiting thread may have something to do.
  std::atomic<uint32_t> change_count_ = 0;
  std::atomic<bool> closing_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace muzero
