#pragma once

#include "agent/search_evaluator.h"
#include "search/long_search.h"

namespace muzero {

/// Runs a LongSearch on the threads of a pool.
///
/// Under the real rules it goes on with the subtree of its last search that shows the new position.
/// A learned model's subtree only imagines that position, so there the search starts from the real
/// observation.
class LongPlanner {
 public:
  /// The model and the pool must outlive it.
  LongPlanner(const PlannerSetup& setup, ThreadPool& pool);

  /// `copy` may be null unless the real rules are searched.
  SearchResult plan(const FrameHistory& history, std::span<const uint8_t> legal,
                    std::unique_ptr<Game> copy, Random chance_random, const Budget& budget);
  /// Makes the next search start afresh.
  void forget_tree() { has_tree_ = false; }

 private:
  LongSearch::PositionKey position_key(const FrameHistory& history) const;
  void plant(const FrameHistory& history, std::span<const uint8_t> legal);

  const StopSignal* stop_;
  SearchEvaluator evaluator_;
  LongSearch search_;
  bool has_tree_ = false;  // there is none after a search that threw
};

}  // namespace muzero
