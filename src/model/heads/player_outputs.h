#pragma once

#include "model/unroll.h"

namespace muzero {

/// The outputs and targets of a head that predicts one number for the mover, or one for each player
/// starting with the mover.
class PlayerOutputs {
 public:
  PlayerOutputs(const std::string& name, Per per, Support support, ModelSpec& spec)
      : name_(name), support_(support), targets_(spec.add_player_targets(name, per)) {}

  void add_to(HeadGraph& graph, int hidden) {
    while (outputs_.size() < targets_.size())
      outputs_.push_back(graph.add_output(graph.output_layer(hidden, support_.bins)));
  }
  int movers_output() const { return outputs_[0]; }

  int decode(GraphBuilder& graph) const {
    std::vector<int> numbers;
    for (const int output : outputs_)
      numbers.push_back(decode_number(graph, graph.output(output), support_));
    return graph.concatenate(numbers);
  }

  /// The weight is divided among the players, so the loss does not grow with their number.
  void write_targets(BatchRow row, size_t step, float weight, const PerPlayer& numbers) const {
    for (size_t seat = 0; seat < targets_.size(); ++seat)
      *row.target(targets_[seat], step, weight / static_cast<float>(targets_.size())) =
          numbers[seat];
  }

  /// `blocks_of` is UnrollBuilder::reward or UnrollBuilder::prediction.
  void add_loss(UnrollBuilder& unroll, Blocks (UnrollBuilder::*blocks_of)(int)) const {
    for (size_t seat = 0; seat < targets_.size(); ++seat)
      unroll.add_loss(name_, loss_over(support_), (unroll.*blocks_of)(outputs_[seat]),
                      targets_[seat]);
  }

 private:
  std::string name_;
  Support support_;
  std::vector<TargetColumns> targets_;
  std::vector<int> outputs_;
};

}  // namespace muzero
