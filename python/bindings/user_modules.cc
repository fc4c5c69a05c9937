// The engine's UserModules interface, served by muzero/_torch/user_modules.py.

#include "user_modules.h"

#include "description.h"

namespace muzero::python {
namespace {

/// PyTorch's images have their channels first.
std::vector<int64_t> engine_shape(const nb::object& dimensions) {
  const auto extents = nb::cast<std::vector<int64_t>>(dimensions);
  if (extents.size() == 3) return {extents[1], extents[2], extents[0]};
  int64_t size = 1;
  for (const int64_t extent : extents) size *= extent;
  return {size};
}

Layer layer_from(const nb::handle module) {
  Layer layer{.type = "module", .shape = engine_shape(module.attr("output"))};
  for (const nb::handle tensor : module.attr("tensors")) {
    const auto kind = nb::cast<std::string>(tensor.attr("kind"));
    layer.tensors.push_back({nb::cast<std::string>(tensor.attr("name")),
                             nb::cast<std::vector<int64_t>>(tensor.attr("shape")),
                             static_cast<TensorKind>(std::ranges::find(kTensorKindNames, kind) -
                                                     kTensorKindNames.begin())});
  }
  return layer;
}

class PythonModules final : public UserModules {
 public:
  explicit PythonModules(nb::object modules) : modules_(share(std::move(modules))) {}

  const nb::object& object() const { return *modules_; }

  bool has(const std::string& function) const override {
    return in_python([&] { return nb::cast<bool>(modules_->attr("has")(function)); });
  }

  Description describe(const Inputs& inputs) override {
    return in_python([&] {
      const auto described = nb::cast<nb::dict>(modules_->attr("describe")(
          describe_spaces(inputs.spaces), python::describe(inputs.observation),
          python::describe(inputs.latent), inputs.latent_may_change, inputs.action_size));
      Description description{.latent =
                                  shape_of({.shape = engine_shape(modules_->attr("latent"))})};
      for (const auto [function, module] : described)
        description.layers[nb::cast<std::string>(function)] = layer_from(module);
      return description;
    });
  }

  void write_weights(const WeightLayout& layout, Weights& weights) const override {
    in_python([&] {
      const auto given = nb::cast<nb::dict>(modules_->attr("weights")());
      for (const TensorInfo& tensor : layout.tensors) {
        if (given.contains(tensor.name.c_str()))
          std::ranges::copy(copy_of(given[tensor.name.c_str()]), weights.at(tensor));
      }
    });
  }

 private:
  Shared modules_;
};

}  // namespace

std::shared_ptr<UserModules> modules_from(nb::object modules) {
  return modules.is_none() ? nullptr : std::make_shared<PythonModules>(std::move(modules));
}

nb::object python_object_of(const UserModules* modules) {
  return modules != nullptr ? dynamic_cast<const PythonModules&>(*modules).object() : nb::none();
}

}  // namespace muzero::python
