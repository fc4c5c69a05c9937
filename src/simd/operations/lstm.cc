// The two halves of an LSTM step. The first input of each is the four gates before their
// activations, in PyTorch's order.

#include <algorithm>

#include "core/buffer.h"
#include "simd/operations.h"

namespace muzero {
namespace {

enum Gate : uint8_t { kInputGate, kForgetGate, kCandidate, kOutputGate, kGates };

/// One row of an LSTM step. It activates whole gates at a time, so that the kernels can do that.
class LstmRow {
 public:
  LstmRow(const NodeRun& run, ptrdiff_t row)
      : units(run.node.shape.channels), first(row * units), run_(run) {
    thread_local FloatBuffer buffer;
    activated_ = buffer.grow_to((kGates + 1) * units);
  }

  /// Where a gate lies among all the rows of gates.
  ptrdiff_t start_of(Gate gate) const { return kGates * first + gate * units; }

  const float* gate(Gate gate) const {
    const float* in = run_.input(0) + start_of(gate);
    float* out = activated_ + gate * units;
    if (gate == kCandidate) return tanh_of(in, 1, out);
    // The sigmoid of x is (1 + tanh(x / 2)) / 2.
    tanh_of(in, 0.5F, out);
    std::transform(out, out + units, out, [](float x) { return (1 + x) / 2; });
    return out;
  }
  const float* cell() const { return run_.input(1) + first; }
  const float* tanh_of_cell() const { return tanh_of(cell(), 1, activated_ + kGates * units); }

  ptrdiff_t units;
  ptrdiff_t first;  // where the row starts among those of the cell or the output

 private:
  const float* tanh_of(const float* in, float factor, float* out) const {
    run_.kernels.add_scaled(units, factor, in, false, out);
    run_.kernels.activate(Activation::tanh, 0, units, out);
    return out;
  }

  const NodeRun& run_;
  float* activated_;
};

void lstm_cell(const NodeRun& run, float* out) {
  for (int number = 0; number < run.rows; ++number) {
    const LstmRow row(run, number);
    const float *input = row.gate(kInputGate), *forget = row.gate(kForgetGate);
    const float *candidate = row.gate(kCandidate), *earlier = row.cell();
    for (ptrdiff_t i = 0; i < row.units; ++i)
      out[row.first + i] = forget[i] * earlier[i] + input[i] * candidate[i];
  }
}

void lstm_cell_backward(const NodeRun& run, const NodeGradients& gradients) {
  for (int number = 0; number < run.rows; ++number) {
    const LstmRow row(run, number);
    const float *input = row.gate(kInputGate), *forget = row.gate(kForgetGate);
    const float *candidate = row.gate(kCandidate), *earlier = row.cell();
    float* of_gates = gradients.of_inputs[0];
    for (ptrdiff_t i = 0; i < row.units; ++i) {
      const float gradient = gradients.of_output[row.first + i];
      of_gates[row.start_of(kInputGate) + i] += gradient * candidate[i] * input[i] * (1 - input[i]);
      of_gates[row.start_of(kForgetGate) + i] +=
          gradient * earlier[i] * forget[i] * (1 - forget[i]);
      of_gates[row.start_of(kCandidate) + i] +=
          gradient * input[i] * (1 - candidate[i] * candidate[i]);
      if (gradients.of_inputs[1] != nullptr)
        gradients.of_inputs[1][row.first + i] += gradient * forget[i];
    }
  }
}

void lstm_output(const NodeRun& run, float* out) {
  for (int number = 0; number < run.rows; ++number) {
    const LstmRow row(run, number);
    const float *output = row.gate(kOutputGate), *cell = row.tanh_of_cell();
    for (ptrdiff_t i = 0; i < row.units; ++i) out[row.first + i] = output[i] * cell[i];
  }
}

void lstm_output_backward(const NodeRun& run, const NodeGradients& gradients) {
  for (int number = 0; number < run.rows; ++number) {
    const LstmRow row(run, number);
    const float *output = row.gate(kOutputGate), *cell = row.tanh_of_cell();
    float* of_gate = gradients.of_inputs[0] + row.start_of(kOutputGate);
    float* of_cell = gradients.of_inputs[1] + row.first;
    for (ptrdiff_t i = 0; i < row.units; ++i) {
      const float gradient = gradients.of_output[row.first + i];
      of_gate[i] += gradient * cell[i] * output[i] * (1 - output[i]);
      of_cell[i] += gradient * output[i] * (1 - cell[i] * cell[i]);
    }
  }
}

const bool kLstmCell = register_operation(Op::lstm_cell, {lstm_cell, lstm_cell_backward});
const bool kLstmOutput = register_operation(Op::lstm_output, {lstm_output, lstm_output_backward});

}  // namespace
}  // namespace muzero
