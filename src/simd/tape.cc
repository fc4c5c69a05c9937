#include "simd/tape.h"

namespace muzero {

Tape::Tape(const TrainableGraph& trainable, int rows, Mode mode, TapeContext& context,
           SharedSums& shared_sums)
    : trainable_(trainable),
      graph_(trainable.graph),
      rows_(rows),
      mode_(mode),
      context_(context),
      operands_(graph_.operands.size()),
      values_(graph_.nodes.size()),
      own_values_(graph_.nodes.size() + graph_.operands.size()),
      gradients_(own_values_.size()),
      saved_(graph_.nodes.size()) {
  for (size_t operand = 0; operand < graph_.operands.size(); ++operand)
    operand_slots_.push_back(static_cast<int>(graph_.nodes.size() + operand));
  for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
    const Node& node = graph_.nodes[i];
    if (graph_.is_whole_operand(node)) operand_slots_[node.operand] = i;
    if (node.op == Op::batch_norm) {
      shared_sums[i].resize(context.threads);
      batch_norms_.try_emplace(i, context.kernels, node, rows, shared_sums[i], context.thread);
    } else if (!node.is_linear() && operation_for(node.op).saves_for_backward) {
      saved_[i].grow_to(size_of(node.inputs[0]));
    }
  }
}

size_t Tape::size_of(int slot) const {
  const int nodes = static_cast<int>(graph_.nodes.size());
  const int row =
      slot < nodes ? graph_.nodes[slot].shape.size() : graph_.operands[slot - nodes].size;
  return static_cast<size_t>(rows_) * row;
}

float* Tape::own_operand(int operand) {
  const int slot = operand_slots_[operand];
  own_values_[slot] = context_.buffers.take(size_of(slot));
  operands_[operand] = own_values_[slot].data();
  return own_values_[slot].data();
}

float* Tape::new_value(int node) {
  own_values_[node] = context_.buffers.take(size_of(node));
  values_[node] = own_values_[node].data();
  return own_values_[node].data();
}

NodeRun Tape::run_of(int index) {
  const Node& node = graph_.nodes[index];
  const bool is_norm = node.weight != kNoTensor;
  return {.kernels = context_.kernels,
          .graph = graph_,
          .node = node,
          .rows = rows_,
          .values = values_.data(),
          .operand = node.operand != kNoOperand ? operands_[node.operand] : nullptr,
          .scale = is_norm ? context_.parameters + node.weight : nullptr,
          .shift = is_norm ? context_.parameters + node.bias : nullptr,
          .saved = saved_[index].data(),
          .statistics = context_.statistics};
}

void Tape::add_forward(Stages& stages) {
  for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
    if (graph_.nodes[i].op == Op::batch_norm) {
      stages.add([this, i] { batch_norms_.at(i).sum_input(values_[graph_.nodes[i].inputs[0]]); });
      stages.wait_for_other_threads();
    }
    stages.add([this, i] { forward_node(i); });
    if (mode_ == Mode::no_gradient) stages.add([this, i] { drop_inputs_of(i); });
  }
}

void Tape::forward_node(int index) {
  const Node& node = graph_.nodes[index];
  if (graph_.is_whole_operand(node)) {
    values_[index] = operands_[node.operand];
    return;
  }
  float* out = new_value(index);
  if (node.is_linear()) {
    trainable_.linear[index]->forward(rows_, values_[node.inputs[0]], out);
  } else if (node.op == Op::batch_norm) {
    batch_norms_.at(index).forward(values_[node.inputs[0]], context_.parameters,
                                   context_.statistics, out);
  } else {
    operation_for(node.op).run(run_of(index), out);
  }
}

void Tape::drop_inputs_of(int node) {
  for (const int input : graph_.nodes[node].inputs) {
    if (trainable_.last_reader[input] == static_cast<size_t>(node))
      context_.buffers.give_back(own_values_[input]);
  }
}

Tape::GradientSum Tape::gradient_of(int slot) {
  const bool started = gradients_[slot].size() > 0;
  if (!started) gradients_[slot] = context_.buffers.take(size_of(slot));
  return {gradients_[slot].data(), started};
}

float* Tape::zeroed_gradient_of(int slot) {
  const GradientSum gradient = gradient_of(slot);
  if (!gradient.started) std::fill_n(gradient.sum, size_of(slot), 0.0F);
  return gradient.sum;
}

// This is the same on every thread, since it depends only on the graphs and on how they are called.
bool Tape::has_gradient(int node) const { return gradients_[node].size() > 0; }

void Tape::add_backward(Stages& stages) {
  for (int i = static_cast<int>(graph_.nodes.size()) - 1; i >= 0; --i) {
    const Node& node = graph_.nodes[i];
    if (!trainable_.needs_gradient[i] || graph_.is_whole_operand(node)) continue;
    if (node.op == Op::batch_norm) {
      stages.add([this, i, source = node.inputs[0]] {
        if (!has_gradient(i)) return;
        batch_norms_.at(i).sum_gradient(values_[source], values_[i], gradients_[i].data(),
                                        context_.parameter_gradients);
      });
      stages.wait_for_other_threads();
    }
    stages.add([this, i, &node] {
      if (!has_gradient(i)) return;
      if (node.op == Op::batch_norm) {
        backward_batch_norm(i);
        return;
      }
      context_.kernels.activation_gradient(node.activation, node.slope, size_of(i), values_[i],
                                           gradients_[i].data());
      if (node.is_linear()) {
        backward_linear(i);
      } else {
        backward_operation(i);
      }
    });
  }
}

void Tape::backward_batch_norm(int node) {
  if (const int source = graph_.nodes[node].inputs[0]; trainable_.needs_gradient[source]) {
    const GradientSum gradient = gradient_of(source);
    batch_norms_.at(node).backward(values_[source], gradients_[node].data(), gradient.started,
                                   gradient.sum);
  }
  context_.buffers.give_back(gradients_[node]);
}

void Tape::backward_linear(int node) {
  if (const int source = trainable_.gradient_source[node]; trainable_.needs_gradient[source]) {
    const GradientSum gradient = gradient_of(source);
    trainable_.linear[node]->backward(rows_, gradients_[node].data(), gradient.started,
                                      gradient.sum);
  }
  if (mode_ != Mode::deferred_gradient) add_parameter_gradients(std::array{this}, node);
}

void Tape::add_parameter_gradients(std::span<Tape* const> tapes, int node) {
  thread_local std::vector<LayerCall> calls;
  calls.clear();
  for (const Tape* tape : tapes) {
    if (!tape->has_gradient(node)) continue;
    calls.push_back({tape->rows_, tape->values_[tape->graph_.nodes[node].inputs[0]],
                     tape->gradients_[node].data()});
  }
  if (calls.empty()) return;
  TapeContext& context = tapes[0]->context_;
  tapes[0]->trainable_.linear[node]->add_parameter_gradients(calls, context.parameter_gradients);
  for (Tape* tape : tapes) context.buffers.give_back(tape->gradients_[node]);
}

void Tape::backward_operation(int index) {
  const Node& node = graph_.nodes[index];
  const Operation& operation = operation_for(node.op);
  NodeGradients gradients{values_[index], gradients_[index].data()};
  const bool is_norm = node.weight != kNoTensor;
  for (size_t k = 0; k < node.inputs.size(); ++k) {
    // A norm finds its own gradients in the same pass as its input's, so it needs room for both.
    const bool needed = is_norm || (k < operation.differentiable_inputs &&
                                    trainable_.needs_gradient[node.inputs[k]]);
    gradients.of_inputs.push_back(needed ? zeroed_gradient_of(node.inputs[k]) : nullptr);
  }
  if (node.operand != kNoOperand && graph_.operands[node.operand].differentiable)
    gradients.of_operand = zeroed_gradient_of(operand_slots_[node.operand]);
  if (is_norm) {
    gradients.of_scale = context_.parameter_gradients + node.weight;
    gradients.of_shift = context_.parameter_gradients + node.bias;
  }
  operation.backward(run_of(index), gradients);
  context_.buffers.give_back(gradients_[index]);
}

void Tape::finish() {
  for (FloatBuffer& buffer : own_values_) context_.buffers.give_back(buffer);
  for (FloatBuffer& buffer : gradients_) context_.buffers.give_back(buffer);
}

}  // namespace muzero
