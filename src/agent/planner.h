#pragma once

#include "agent/rules_evaluator.h"
#include "env/environment.h"
#include "search/search.h"

namespace muzero {

/// What a Planner is made from: a model, and the way to search it.
struct PlannerSetup {
  const ModelSpec& spec;
  const Model& model;
  SearchSettings search;
  /// Cancels its searches.
  const StopSignal* stop = nullptr;
};

/// How many actions are sampled at each node, or 0 where all are searched.
int samples_for(const ModelSpec& spec, const SearchSettings& search);

/// The action behind one of a result's edges. A continuous one goes into `control`, and is 0.
int action_of(std::span<const float> samples, int edge, std::span<float> action_vector);
inline int action_of(const SearchResult& result, int edge, std::span<float> action_vector) {
  return action_of(result.samples, edge, action_vector);
}

/// Takes a batch of positions from frames to search results, on one thread.
class Planner {
 public:
  Planner(const PlannerSetup& setup, int capacity);

  /// Adds a position to the next batch.
  void add(const FrameHistory& history, std::span<const uint8_t> legal);
  /// The same, for a search that may use the real rules. Their copies draw on `luck`.
  void add(const FrameHistory& history, const TimeStep& step, const Environment& environment,
           int game, Random chance_random);
  /// The same again, from any position of the game `rules`, if it can be set up from a frame.
  void add(const FrameHistory& history, std::span<const uint8_t> legal, const Game* rules,
           Random chance_random);

  /// Each of these two uses up the batch. `noise` is empty, or has a stream for each position.
  std::span<const SearchResult> search(std::span<Random> noise = {});
  std::span<const float> network_values();

  /// The edge to play after a search with noise.
  int choose_edge(const SearchResult& result, double temperature, Random& random) const {
    return sample_action(result, search_->samples_its_action() ? 0 : temperature, random);
  }

  /// A tree of the last search, and the actions that were sampled at one of its nodes, if any.
  std::vector<SearchNode> tree(int row) const { return search_->nodes(row); }
  std::span<const float> samples_at(const SearchNode& node) const {
    return sampled_ != nullptr ? sampled_->samples_of(node.slot) : std::span<const float>();
  }

 private:
  const ModelSpec* spec_;
  size_t width_;  // the edges of a node
  std::unique_ptr<Evaluator> evaluator_;
  RulesEvaluator* rules_ = nullptr;
  SampledEvaluator* sampled_ = nullptr;
  std::unique_ptr<Search> search_;
  std::vector<float> inputs_;
  std::vector<uint8_t> legal_;
  Predictions roots_;
  std::vector<SearchResult> results_;
  int rows_ = 0;
};

}  // namespace muzero
