#pragma once

#include "net/network.h"
#include "search/search.h"

namespace muzero {

/// A model and the way to search it.
struct Player {
  const Network& network;
  const Model& model;
  SearchSettings search;
};

/// Takes a batch of positions from frames to search results, on one thread.
class Planner {
 public:
  Planner(const Player& player, int capacity);

  /// Adds a position to the next batch.
  void add(const FrameHistory& history, std::span<const uint8_t> legal);
  /// Each of these two uses up the batch. `noise` is empty, or has a stream for each position.
  std::span<const SearchResult> search(std::span<Random> noise = {});
  std::span<const float> network_values();

 private:
  size_t input_size_;
  std::unique_ptr<Evaluator> evaluator_;
  std::unique_ptr<Search> search_;
  std::vector<float> inputs_;
  std::vector<uint8_t> legal_;
  Predictions roots_;
  int rows_ = 0;
};

}  // namespace muzero
