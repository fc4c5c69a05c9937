#pragma once

#include <functional>
#include <vector>

namespace muzero {

/// One thread's work in an update, as stages. All threads have the same stages, and none starts a
/// stage before all have finished the one before. Only batch norm needs more than one.
class Stages {
 public:
  void add(std::function<void()> work) { stages_.back().push_back(std::move(work)); }
  /// What is added next may read what the other threads have done so far.
  void wait_for_other_threads() { stages_.emplace_back(); }

  size_t size() const { return stages_.size(); }
  void run(size_t stage) const {
    for (const std::function<void()>& work : stages_[stage]) work();
  }

 private:
  std::vector<std::vector<std::function<void()>>> stages_{1};
};

}  // namespace muzero
