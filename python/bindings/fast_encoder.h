#pragma once

#include "bindings.h"

namespace muzero::python {

/// Encodes the usual forms of an observation and of a Gymnasium step without running Python code.
/// Any other form, and every mistake, is left to muzero._spaces and muzero._views, which define the
/// encoding and explain errors.
class FastEncoder {
 public:
  FastEncoder(const nb::list& leaves, Py_ssize_t actions, nb::tuple mask_names);

  /// The frame's bytes, or None.
  nb::object frame(nb::handle observation) const;
  /// The fields of a muzero._views.View for what an environment's step() returned, or None.
  nb::object step(nb::handle returned) const;
  /// The same, written into a time step. If it returns false, `step` may be partly written.
  bool read_step(nb::handle returned, TimeStep& step) const;

 private:
  /// A muzero._spaces.Leaf.
  struct Leaf {
    enum class Kind : uint8_t { floats, bytes, one_hot, other };

    explicit Leaf(nb::handle leaf);
    size_t size() const { return values * (kind == Kind::floats ? sizeof(float) : 1); }

    nb::tuple path;
    Kind kind = Kind::other;
    std::vector<Py_ssize_t> shape;
    int64_t values = 0;
    int64_t start = 0;  // of a one-hot leaf
  };

  bool is_integer(nb::handle number) const;
  bool is_real(nb::handle number) const;
  bool is_flag(nb::handle flag) const;
  nb::handle mask_in(nb::handle dict) const;
  std::optional<Outcome> write_step(nb::handle returned, uint8_t* frame, uint8_t* legal) const;
  bool write_frame(nb::handle observation, uint8_t* out) const;
  bool write_leaf(const Leaf& leaf, nb::handle part, uint8_t* out) const;
  bool write_mask(nb::handle mask, uint8_t* out) const;

  std::vector<Leaf> leaves_;
  size_t frame_size_ = 0;
  Py_ssize_t actions_;
  nb::tuple mask_names_;
  nb::module_ numpy_ = nb::module_::import_("numpy");
  nb::object numpy_array_ = numpy_.attr("ndarray");
  nb::object numpy_integer_ = numpy_.attr("integer");
  nb::object numpy_floating_ = numpy_.attr("floating");
  nb::object numpy_bool_ = numpy_.attr("bool_");
};

}  // namespace muzero::python
