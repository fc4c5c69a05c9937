#include "agent/planner.h"

#include <algorithm>
#include <utility>

#include "core/trace.h"

namespace muzero {

Planner::Planner(const Player& player, int capacity)
    : input_size_(player.network.input.size()),
      evaluator_(player.model.evaluator(capacity, Search::slots(player.search, capacity))),
      search_(Search::create(player.search, player.network.actions, capacity)),
      inputs_(input_size_ * capacity),
      legal_(static_cast<size_t>(player.network.actions) * capacity),
      roots_(capacity, player.network.actions) {}

void Planner::add(const FrameHistory& history, std::span<const uint8_t> legal) {
  history.write(&inputs_[rows_ * input_size_]);
  std::ranges::copy(legal, &legal_[rows_ * legal.size()]);
  ++rows_;
}

std::span<const float> Planner::network_values() {
  const TraceScope scope(Phase::network);
  const int rows = std::exchange(rows_, 0);
  if (rows > 0) evaluator_->initial(rows, inputs_.data(), roots_);
  return {roots_.value.data(), static_cast<size_t>(rows)};
}

std::span<const SearchResult> Planner::search(std::span<Random> noise) {
  const int rows = static_cast<int>(network_values().size());
  return search_->run(*evaluator_, rows, roots_, legal_, noise);
}

}  // namespace muzero
