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
