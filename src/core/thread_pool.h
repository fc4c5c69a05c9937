#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace muzero {

/// Runs loops over a fixed set of threads, the caller's among them. Loops may nest: a thread that
/// runs out of outer tasks helps with the inner ones.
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

  /// Calls task(begin, end) over 0 … count in pieces of at most `piece`.
  template <class Task>
  void for_ranges(int64_t count, int64_t piece, const Task& task) {
    for_each(static_cast<int>((count + piece - 1) / piece),
             [&](int i) { task(i * piece, std::min(count, (i + 1) * piece)); });
  }

 private:
  struct Loop;

  void run(int count, const std::function<void(int)>& task);
  bool help(int least_depth);
  void await_change(uint32_t seen);
  void announce();

  std::mutex mutex_;  // held only to add, join or remove a loop, never around a task
  std::vector<Loop*> loops_;
  std::atomic<uint32_t> changes_ = 0;
  std::atomic<bool> closing_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace muzero
