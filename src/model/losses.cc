#include "model/losses.h"

namespace muzero {
namespace {

constexpr Shape kOneNumber{1, 1, 1};

}  // namespace

Loss loss_of(Op op, float constant) {
  return [=](GraphBuilder& graph, int output, int target) {
    return graph.append(
        {.op = op, .inputs = {output, target}, .shape = kOneNumber, .constant = constant});
  };
}

Loss loss_over(Support support) {
  if (support.scalar()) return loss_of(Op::squared_error);
  return [=](GraphBuilder& graph, int output, int target) {
    return graph.append(
        {.op = support.adaptive() ? Op::adaptive_cross_entropy : Op::two_hot_cross_entropy,
         .inputs = {output, target},
         .shape = kOneNumber,
         .support = support});
  };
}

int decode_number(GraphBuilder& graph, int output, Support support) {
  if (support.scalar()) return output;
  return graph.append({.op = support.adaptive() ? Op::adaptive_expected_value : Op::expected_value,
                       .inputs = {output},
                       .shape = kOneNumber,
                       .support = support});
}

}  // namespace muzero
