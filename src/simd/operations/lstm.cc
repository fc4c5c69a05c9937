// The two halves of an LSTM step. The first input of each is the four gates before their
// activations, in PyTorch's order.

#include <cmath>

#include "simd/operations.h"

namespace muzero {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// Where one unit's values lie in the rows of the gates, and in those of the cell and the output.
struct Unit {
  ptrdiff_t input_gate, forget_gate, candidate, output_gate;
  ptrdiff_t at;
};

template <class Visit>
void for_each_unit(const NodeRun& run, const Visit& visit) {
  const ptrdiff_t units = run.node.shape.channels;
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    for (ptrdiff_t unit = 0; unit < units; ++unit) {
      const ptrdiff_t first = 4 * units * row + unit;
      visit(Unit{first, first + units, first + 2 * units, first + 3 * units, units * row + unit});
    }
  }
}

void lstm_cell(const NodeRun& run, float* out) {
  const float* gates = run.input(0);
  const float* earlier = run.input(1);
  for_each_unit(run, [&](const Unit& unit) {
    out[unit.at] = sigmoid(gates[unit.forget_gate]) * earlier[unit.at] +
                   sigmoid(gates[unit.input_gate]) * std::tanh(gates[unit.candidate]);
  });
}

void lstm_cell_backward(const NodeRun& run, const NodeGradients& gradients) {
  const float* gates = run.input(0);
  const float* earlier = run.input(1);
  float* of_gates = gradients.of_inputs[0];
  for_each_unit(run, [&](const Unit& unit) {
    const float gradient = gradients.of_output[unit.at];
    const float input_gate = sigmoid(gates[unit.input_gate]);
    const float forget_gate = sigmoid(gates[unit.forget_gate]);
    const float candidate = std::tanh(gates[unit.candidate]);
    of_gates[unit.input_gate] += gradient * candidate * input_gate * (1 - input_gate);
    of_gates[unit.forget_gate] += gradient * earlier[unit.at] * forget_gate * (1 - forget_gate);
    of_gates[unit.candidate] += gradient * input_gate * (1 - candidate * candidate);
    if (gradients.of_inputs[1] != nullptr)
      gradients.of_inputs[1][unit.at] += gradient * forget_gate;
  });
}

void lstm_output(const NodeRun& run, float* out) {
  const float* gates = run.input(0);
  const float* cells = run.input(1);
  for_each_unit(run, [&](const Unit& unit) {
    out[unit.at] = sigmoid(gates[unit.output_gate]) * std::tanh(cells[unit.at]);
  });
}

void lstm_output_backward(const NodeRun& run, const NodeGradients& gradients) {
  const float* gates = run.input(0);
  const float* cells = run.input(1);
  for_each_unit(run, [&](const Unit& unit) {
    const float gradient = gradients.of_output[unit.at];
    const float output_gate = sigmoid(gates[unit.output_gate]);
    const float cell = std::tanh(cells[unit.at]);
    gradients.of_inputs[0][unit.output_gate] += gradient * cell * output_gate * (1 - output_gate);
    gradients.of_inputs[1][unit.at] += gradient * output_gate * (1 - cell * cell);
  });
}

const bool kLstmCell = register_operation(Op::lstm_cell, {lstm_cell, lstm_cell_backward});
const bool kLstmOutput = register_operation(Op::lstm_output, {lstm_output, lstm_output_backward});

}  // namespace
}  // namespace muzero
