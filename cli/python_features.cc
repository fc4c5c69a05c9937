#include "cli/python_features.h"

namespace muzero::cli {
namespace {

PythonFeatures registered_features{};

}  // namespace

void set_python_features(const PythonFeatures& features) { registered_features = features; }

const PythonFeatures& python_features(const std::string& user) {
  if (registered_features.sweep == nullptr) throw NeedsPython(user);
  return registered_features;
}

}  // namespace muzero::cli
