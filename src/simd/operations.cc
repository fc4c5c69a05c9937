#include "simd/operations.h"

#include <map>
#include <stdexcept>

namespace muzero {
namespace {

std::map<Op, Operation>& registered_operations() {
  static std::map<Op, Operation> operations;
  return operations;
}

}  // namespace

void add_saved_gradient(const NodeRun& run, const NodeGradients& gradients) {
  const ptrdiff_t width = run.input_shape().size();
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    const float weight = gradients.of_output[row];
    const float* saved = run.saved + row * width;
    float* __restrict sum = gradients.of_inputs[0] + row * width;
    for (ptrdiff_t i = 0; i < width; ++i) sum[i] += weight * saved[i];
  }
}

bool register_operation(Op op, Operation operation) {
  registered_operations()[op] = operation;
  return true;
}

const Operation& operation_for(Op op) {
  const auto found = registered_operations().find(op);
  if (found == registered_operations().end())
    throw std::logic_error(std::string("the SIMD back end has no operation ") + name_of(op));
  return found->second;
}

}  // namespace muzero
