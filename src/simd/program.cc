#include "simd/program.h"

#include <cmath>

#include "core/trace.h"

namespace muzero {

Program::Workspace::Workspace(const Program& program, int rows)
    : values_(program.graph_->nodes.size()) {
  for (const size_t size : program.buffer_sizes_) buffers_.emplace_back(size * rows);
}

Program::Program(const Graph& graph, const Kernels& kernels, bool cold)
    : graph_(&graph), kernels_(&kernels) {
  plan_steps(cold);
  assign_buffers();
  for (Step& step : steps_) step.traced_as = slice_name(graph.node_text(step.node), "layer");
}

int64_t Program::packed_size(const Graph& graph) {
  int64_t size = 0;
  for (const Node& node : graph.nodes)
    size += node.is_linear() ? LinearLayer::packed_size(graph, node) : 0;
  return size;
}

void Program::plan_steps(bool cold) {
  const std::vector<Node>& nodes = graph_->nodes;
  std::vector<std::vector<int>> readers(nodes.size());
  for (int i = 0; i < std::ssize(nodes); ++i) {
    for (const int input : nodes[i].inputs) readers[input].push_back(i);
  }
  for (const int output : graph_->outputs) readers[output].push_back(kNone);
  // The only node that reads node i, if the two could be fused, or else kNone.
  const auto sole_reader = [&](int i) {
    return readers[i].size() == 1 && nodes[i].activation == Activation::none ? readers[i][0]
                                                                             : kNone;
  };
  const auto followed_by = [&](int i, Op op) {
    return sole_reader(i) != kNone && nodes[sole_reader(i)].op == op;
  };

  std::vector<bool> fused(nodes.size());
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const Node& node = nodes[i];
    if (node.op == Op::with_action && node.encoding != ActionEncoding::vector)
      fused[i] = followed_by(i, Op::dense) || followed_by(i, Op::conv);
    if (fused[i]) continue;
    Step& step = steps_.emplace_back(Step{i, i, node.inputs});
    if (!node.is_linear()) {
      step.operation = &operation_for(node.op);
      continue;
    }

    const Node& source = nodes[node.inputs[0]];
    const Node* action = source.op == Op::with_action && fused[node.inputs[0]] ? &source : nullptr;
    if (action != nullptr) step.reads = action->inputs;
    step.linear.emplace(*kernels_, *graph_, node, action, cold);
    if (followed_by(i, Op::batch_norm)) {
      step.last = step.folded_norm = sole_reader(i);
      fused[step.last] = true;
    }
    if (action == nullptr && followed_by(step.last, Op::add)) {
      const std::vector<int>& terms = nodes[sole_reader(step.last)].inputs;
      const int other = terms[0] == step.last ? terms[1] : terms[0];
      if (other > i) continue;
      step.reads.push_back(other);
      step.last = sole_reader(step.last);
      fused[step.last] = true;
    }
  }
}

void Program::assign_buffers() {
  const std::vector<Node>& nodes = graph_->nodes;
  std::vector<size_t> last_read(nodes.size());
  // SIMD kernels may read past the end of these values, so they must lie in a FloatBuffer.
  std::vector<bool> needs_slack(nodes.size());
  for (size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    for (const int read : step.reads) last_read[read] = s;
    for (size_t i = step.linear ? 1 : 0; i < step.reads.size(); ++i)
      needs_slack[step.reads[i]] = true;
  }
  for (const int output : graph_->outputs) {
    last_read[output] = steps_.size();
    needs_slack[output] = true;
  }

  std::vector<size_t> busy_until;
  for (size_t s = 0; s < steps_.size(); ++s) {
    Step& step = steps_[s];
    const Node& node = nodes[step.last];
    if (graph_->is_whole_operand(node) && !needs_slack[step.last]) continue;
    step.buffer =
        static_cast<int>(std::ranges::find_if(busy_until, [&](size_t until) { return until < s; }) -
                         busy_until.begin());
    if (step.buffer == std::ssize(busy_until)) {
      busy_until.push_back(0);
      buffer_sizes_.push_back(0);
    }
    busy_until[step.buffer] = last_read[step.last];
    buffer_sizes_[step.buffer] = std::max(buffer_sizes_[step.buffer], node.shape.size());
  }
}

void Program::load(const Weights& weights, ThreadPool* pool) {
  statistics_ = weights.statistics;
  const auto load_one = [&](int s) {
    const PhaseScope scope(Phase::network);
    load_step(steps_[s], weights);
  };
  ThreadPool single_thread(1);
  (pool != nullptr ? *pool : single_thread).for_each(static_cast<int>(steps_.size()), load_one);
}

void Program::load_step(Step& step, const Weights& weights) const {
  const Node& node = graph_->nodes[step.node];
  if (node.weight == kNoTensor) return;
  const int channels = node.shape.channels;
  const float* parameters = weights.parameters.data();
  std::vector<float> scale(channels, 1);
  std::vector<float> shift(channels);
  if (node.op != Op::batch_norm && node.bias != kNoTensor)
    std::copy_n(parameters + node.bias, channels, shift.begin());
  if (node.op == Op::layer_norm) std::copy_n(parameters + node.weight, channels, scale.begin());
  if (node.op == Op::batch_norm || step.folded_norm != kNone) {
    const Node& norm = node.op == Op::batch_norm ? node : graph_->nodes[step.folded_norm];
    for (int c = 0; c < channels; ++c) {
      scale[c] = parameters[norm.weight + c] /
                 std::sqrt(weights.statistics[norm.variance + c] + kNormEpsilon);
      shift[c] =
          (shift[c] - weights.statistics[norm.mean + c]) * scale[c] + parameters[norm.bias + c];
    }
  }
  if (step.linear) {
    step.linear->load(parameters + node.weight, scale, shift);
  } else {
    std::ranges::copy(scale, step.scale.grow_to(channels));
    std::ranges::copy(shift, step.shift.grow_to(channels));
  }
}

void Program::run_operation(const Step& step, const GraphInput& input, Workspace& workspace,
                            float* out) const {
  const Node& node = graph_->nodes[step.node];
  const float* operand = node.operand == 0 ? input.values : input.second_operand;
  if (node.op == Op::with_action && input.actions != nullptr) {
    workspace.actions_.assign(input.actions, input.actions + input.rows);
    operand = workspace.actions_.data();
  }
  const NodeRun run{*kernels_,
                    *graph_,
                    node,
                    input.rows,
                    workspace.values_.data(),
                    operand,
                    step.scale.data(),
                    step.shift.data(),
                    nullptr,
                    statistics_.data()};
  step.operation->run(run, out);
}

void Program::run(const GraphInput& input, Workspace& workspace, ThreadPool* pool) const {
  std::vector<const float*>& values = workspace.values_;
  for (const Step& step : steps_) {
    if (step.buffer == kNone) {
      values[step.last] =
          graph_->nodes[step.last].operand == 0 ? input.values : input.second_operand;
      continue;
    }
    const LayerScope scope(step.traced_as);
    float* out = workspace.buffers_[step.buffer].data();
    if (step.linear) {
      const Node& last = graph_->nodes[step.last];
      const float* residual = step.reads.size() > 1 ? values[step.reads[1]] : nullptr;
      step.linear->run(input.rows, values[step.reads[0]], input.actions, residual, last, out, pool);
    } else {
      run_operation(step, input, workspace, out);
    }
    values[step.last] = out;
  }
}

}  // namespace muzero
