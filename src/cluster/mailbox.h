#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "cluster/transport.h"

namespace muzero {

/// A thread-safe store of the messages that have reached one rank, queued by sender and tag.
class Mailbox {
 public:
  void put(int from, Tag tag, std::string bytes) {
    const std::scoped_lock lock(mutex_);
    queues_[{from, tag}].push_back(std::move(bytes));
    changed_.notify_all();
  }

  /// Records that a rank will send nothing more, so that nobody waits for it.
  void mark_gone(int rank) {
    const std::scoped_lock lock(mutex_);
    gone_.insert(rank);
    changed_.notify_all();
  }

  /// Removes the oldest message. With `wait`, it blocks until there is one or the sender is gone.
  std::optional<std::string> take(int from, Tag tag, bool wait) {
    std::unique_lock lock(mutex_);
    std::deque<std::string>& queue = queues_[{from, tag}];
    if (wait) changed_.wait(lock, [&] { return !queue.empty() || gone_.contains(from); });
    if (queue.empty()) return std::nullopt;
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<int, Tag>, std::deque<std::string>> queues_;
  std::set<int> gone_;
};

}  // namespace muzero
