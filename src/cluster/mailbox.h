#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "cluster/transport.h"

namespace muzero {

/// The messages that have reached one rank.
class Mailbox {
 public:
  void put(int from, Tag tag, std::string bytes) {
    const std::scoped_lock lock(mutex_);
    queues_[{from, tag}].push_back(std::move(bytes));
    changed_.notify_all();
  }

  void give_up_on(int rank) {
    const std::scoped_lock lock(mutex_);
    lost_.insert(rank);
    changed_.notify_all();
  }

  std::optional<std::string> take(int from, Tag tag, bool wait) {
    std::unique_lock lock(mutex_);
    std::deque<std::string>& queue = queues_[{from, tag}];
    if (wait) changed_.wait(lock, [&] { return !queue.empty() || lost_.contains(from); });
    if (queue.empty()) return std::nullopt;
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<int, Tag>, std::deque<std::string>> queues_;
  std::set<int> lost_;
};

}  // namespace muzero
