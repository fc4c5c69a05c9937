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

/// The network's evaluator, inside those of the model's variants.
struct SearchEvaluator {
  SearchEvaluator(const PlannerSetup& setup, int rows, int slots, ThreadPool* pool = nullptr);

  /// Whether `describe_edges` has anything to do.
  bool has_other_edges() const { return sampled != nullptr || spec->outcomes > 0; }
  /// Makes the result for a root say which action each edge is. `greedy` means without noise.
  void describe_edges(int root, bool greedy, SearchResult& result) const;

  const ModelSpec* spec;
  int width;  // the edges of a node
  bool blends;
  std::unique_ptr<Evaluator> outermost;
  /// Each is null unless that variant is used.
  RulesEvaluator* rules = nullptr;
  SampledEvaluator* sampled = nullptr;
};

}  // namespace muzero
