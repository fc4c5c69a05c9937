#include "model/unroll.h"

namespace muzero {
namespace {

/// The dynamics, with the action as a one-hot row that a gradient can flow back through.
Graph with_differentiable_action(Graph dynamics) {
  for (Node& node : dynamics.nodes) {
    if (node.op != Op::with_action) continue;
    node.encoding = ActionEncoding::vector;
    dynamics.operands[node.operand] = {dynamics.actions, true};
  }
  return dynamics;
}

/// From the chance encoder's logits to the three members of UnrollBuilder::Codes.
Graph code_choice_graph(const ModelSpec& spec) {
  GraphBuilder graph("codes");
  const Shape shape{1, 1, spec.outcomes};
  const int probabilities = graph.append({Op::softmax, {graph.input("logits", shape)}, shape});
  const int chosen = graph.append({Op::one_hot_argmax, {probabilities}, shape});
  const int as_action = graph.concatenate({graph.constant(0, spec.actions.count), chosen});
  return graph.finish({probabilities, chosen, as_action});
}

}  // namespace

Blocks every(const Blocks& blocks, size_t first, size_t stride) {
  Blocks chosen;
  for (size_t i = first; i < blocks.size(); i += stride) chosen.push_back(blocks[i]);
  return chosen;
}

Unroll::Unroll(const ModelSpec& spec, int moves) : spec(spec), moves(moves) {
  UnrollBuilder builder(*this);
  for (const ModelSpec::NamedHead& named : spec.heads) named.head->add_loss(builder);
}

int Unroll::width(const Block& block) const {
  if (block.call == Block::kBatch) return spec.columns[block.index].width;
  return calls[block.call].graph->nodes[block.index].shape.size();
}

double Unroll::flops() const {
  double total = 0;
  for (const Call& call : calls)
    total += call.graph->flops() * call.steps() * (call.with_gradient ? 3 : 1);
  return total;
}

UnrollBuilder::UnrollBuilder(Unroll& unroll) : unroll_(unroll) {
  latents_ = call(spec().representation, {{column(spec().observation_column)}})[0];
  if (spec().learns_codes()) encode_chance();
  unroll_dynamics();
}

void UnrollBuilder::encode_chance() {
  const Blocks after = column(*spec().next_observation_column);
  Blocks before = column(spec().observation_column);
  before.insert(before.end(), after.begin(), after.end() - 1);
  const Blocks logits = call(*spec().chance_encoder, {{before}, {after}})[0];
  const std::vector<Blocks> outputs = call(own(code_choice_graph(spec())), {{logits}});
  codes_ = {outputs[0], outputs[1], outputs[2]};
}

void UnrollBuilder::unroll_dynamics() {
  // As in the MuZero paper, this keeps the dynamics' total gradient about constant.
  constexpr float kGradientIntoEachStep = 0.5F;
  const Graph* dynamics = &spec().dynamics;
  Blocks actions = column(spec().action_column);
  if (spec().learns_codes()) {
    dynamics = &own(with_differentiable_action(*dynamics));
    for (int move = 0; move < unroll_.moves; ++move) actions[2 * move + 1] = codes_.as_action[move];
  }
  for (const Block& action : actions) {
    const std::vector<Blocks> outputs =
        call(*dynamics, {{{latents_.back()}, kGradientIntoEachStep}, {{action}}});
    latents_.push_back(outputs[ModelSpec::kLatent][0]);
    features_.push_back(outputs[ModelSpec::kFeatures][0]);
  }
}

Blocks UnrollBuilder::column(int column) const {
  Blocks blocks;
  for (int step = 0; step < spec().entries(spec().columns[column].per, unroll_.moves); ++step)
    blocks.push_back({Block::kBatch, column, step});
  return blocks;
}

Blocks UnrollBuilder::prediction(int output) {
  if (prediction_.empty()) prediction_ = call(spec().prediction, {{latents_}});
  return prediction_[output];
}

Blocks UnrollBuilder::reward(int output) {
  if (reward_.empty() && spec().prefix_horizon > 0) call_recurrent_reward_graph();
  if (reward_.empty()) reward_ = call(spec().reward, {{features_}});
  return reward_[output];
}

// A recurrent reward graph takes its memory as its second operand, and gives it as its second
// output. The memory starts at zero, and does so again after each horizon.
void UnrollBuilder::call_recurrent_reward_graph() {
  constexpr int kMemoryOutput = 1;
  const Block zeros = column(*spec().initial_memory_column)[0];
  reward_.resize(spec().reward.outputs.size());
  for (size_t step = 0; step < features_.size(); ++step) {
    const Block memory = step % spec().prefix_horizon == 0 ? zeros : reward_[kMemoryOutput].back();
    const std::vector<Blocks> outputs = call(spec().reward, {{{features_[step]}}, {{memory}}});
    for (size_t i = 0; i < outputs.size(); ++i) reward_[i].push_back(outputs[i][0]);
  }
}

std::vector<Blocks> UnrollBuilder::call(const Graph& graph, std::vector<Argument> arguments,
                                        bool with_gradient) {
  const int number = static_cast<int>(unroll_.calls.size());
  unroll_.calls.push_back({&graph, std::move(arguments), with_gradient});
  std::vector<Blocks> outputs;
  for (const int node : graph.outputs) {
    Blocks& blocks = outputs.emplace_back();
    for (int step = 0; step < unroll_.calls.back().steps(); ++step)
      blocks.push_back({number, node, step});
  }
  return outputs;
}

void UnrollBuilder::add_loss(const std::string& name, const Loss& loss, const Blocks& outputs,
                             const Blocks& targets, const Blocks& weights, float scale) {
  GraphBuilder graph(name + " loss");
  const int output = graph.input("output", {1, 1, unroll_.width(outputs[0])});
  const int target =
      graph.input(graph.add_operand(false), "target", {1, 1, unroll_.width(targets[0])});
  const Blocks losses =
      call(own(graph.finish({loss(graph, output, target)})), {{outputs}, {targets}})[0];
  unroll_.losses.push_back({name, losses[0].call, weights, scale});
}

void UnrollBuilder::add_loss(const std::string& name, const Loss& loss, const Blocks& outputs,
                             TargetColumns targets) {
  add_loss(name, loss, outputs, column(targets.values), column(targets.weights));
}

void UnrollBuilder::set_root_values(const Blocks& value_outputs) {
  GraphBuilder graph("root values");
  const int output = graph.input("output", {1, 1, spec().value_support.bins});
  const Graph& decoder = own(graph.finish({decode_number(graph, output, spec().value_support)}));
  unroll_.root_values = call(decoder, {{{value_outputs[0]}}}, false)[0][0];
}

}  // namespace muzero
