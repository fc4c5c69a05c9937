#pragma once

#include "agent/rules_evaluator.h"
#include "agent/sampled_evaluator.h"

namespace muzero {

/// What a planner is made from: a model, and the way to search it.
struct PlannerSetup {
  const ModelSpec& spec;
  const Model& model;
  SearchSettings search;
  /// Cancels its searches.
  const StopSignal* stop = nullptr;
};

/// How many actions are sampled at each node, or 0 where all are searched.
int samples_for(const ModelSpec& spec, const SearchSettings& search);

/// The network's evaluator, wrapped for each variant in use: chance nodes, the real rules and
/// sampled actions.
struct SearchEvaluator {
  SearchEvaluator(const PlannerSetup& setup, int rows, int slots, ThreadPool* pool = nullptr);

  /// Whether a node's edges differ from the game's actions, so that `describe_edges` is needed.
  bool has_other_edges() const { return sampled != nullptr || spec->outcomes > 0; }
  /// Adds a root's sampled actions to its result, or removes the edges of chance outcomes from it.
  /// `greedy` means that the search had no noise.
  void describe_edges(int root, bool greedy, SearchResult& result) const;

  const ModelSpec* spec;
  int width;    // the number of edges of a node
  bool blends;  // whether a search without noise averages its sampled actions
  std::unique_ptr<Evaluator> outermost;
  /// Each is null unless that variant is used.
  RulesEvaluator* rules = nullptr;
  SampledEvaluator* sampled = nullptr;
};

}  // namespace muzero
