#pragma once

#include "agent/search_evaluator.h"
#include "search/long_search.h"

namespace muzero {

/// Searches a single position with a large budget, by running a LongSearch on a pool's threads.
///
/// With the real rules it reuses the subtree of its last search that matches the new position. With
/// a learned model that subtree holds only a predicted latent state, so each search starts afresh
/// from the real observation.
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
