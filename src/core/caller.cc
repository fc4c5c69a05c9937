#include "core/caller.h"

#include <atomic>

namespace muzero {
namespace {

std::atomic<Caller> present_caller = Caller::cpp;

}  // namespace

void set_caller(Caller caller) { present_caller = caller; }

std::string_view format_as(const OptionName& name) {
  if (present_caller == Caller::command) return name.command;
  return present_caller == Caller::python ? name.python : name.cpp;
}

}  // namespace muzero
