// Encodes the usual forms of an observation and of a Gymnasium step without running Python code.
// Any other form, and every mistake, is left to muzero._spaces and muzero._views, which define the
// encoding and explain errors.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "bindings.h"

namespace muzero::python {
namespace {

/// A NumPy array's memory, if that is contiguous.
class ArrayMemory {
 public:
  explicit ArrayMemory(nb::handle array)
      : valid_(PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
    if (!valid_) PyErr_Clear();
  }
  ~ArrayMemory() {
    if (valid_) PyBuffer_Release(&buffer_);
  }
  ArrayMemory(const ArrayMemory&) = delete;
  ArrayMemory& operator=(const ArrayMemory&) = delete;

  /// The elements' code in Python's struct module, or nothing if the array has another shape.
  std::string_view format_if_shaped(std::span<const Py_ssize_t> shape) const {
    if (!valid_ || !std::ranges::equal(shape, std::span(buffer_.shape, buffer_.ndim))) return {};
    return buffer_.format;
  }
  const char* bytes() const { return static_cast<const char*>(buffer_.buf); }

 private:
  Py_buffer buffer_{};
  bool valid_;
};

/// A muzero._spaces.Leaf.
struct Leaf {
  enum class Kind : uint8_t { floats, bytes, one_hot, other };

  explicit Leaf(nb::handle leaf) : path(leaf.attr("path")) {
    const auto description = nb::cast<nb::dict>(leaf.attr("description"));
    if (description.contains("counts")) {
      if (!nb::try_cast(description["counts"], values)) return;
      start = nb::cast<int64_t>(description["starts"]);
      kind = Kind::one_hot;
    } else if (!nb::cast<bool>(description["channels_first"])) {
      shape = nb::cast<std::vector<Py_ssize_t>>(description["shape"]);
      values = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
      kind = nb::cast<std::string>(description["type"]) == "uint8" ? Kind::bytes : Kind::floats;
    }
  }

  size_t size() const { return values * (kind == Kind::floats ? sizeof(float) : 1); }

  nb::tuple path;
  Kind kind = Kind::other;
  std::vector<Py_ssize_t> shape;
  int64_t values = 0;
  int64_t start = 0;  // of a one-hot leaf
};

/// A dict's entry, or null if it has none, or is no plain dict.
nb::handle entry_of(nb::handle dict, nb::handle key) {
  return PyDict_CheckExact(dict.ptr()) ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr;
}

/// A part of a plain dict or tuple, or null.
nb::handle part_of(nb::handle whole, nb::handle key) {
  if (!PyTuple_CheckExact(whole.ptr())) return entry_of(whole, key);
  size_t index = 0;
  const auto tuple = nb::borrow<nb::tuple>(whole);
  return nb::try_cast(key, index) && index < tuple.size() ? nb::handle(tuple[index]) : nullptr;
}

class FastEncoder {
 public:
  FastEncoder(const nb::list& leaves, Py_ssize_t actions, nb::tuple mask_names)
      : actions_(actions), mask_names_(std::move(mask_names)) {
    for (const nb::handle leaf : leaves) frame_size_ += leaves_.emplace_back(leaf).size();
  }

  /// The frame's bytes, or None.
  nb::object frame(nb::handle observation) const {
    thread_local std::string encoded;
    encoded.resize(frame_size_);
    char* out = encoded.data();
    for (const Leaf& leaf : leaves_) {
      nb::handle part = observation;
      for (const nb::handle key : leaf.path) part = part ? part_of(part, key) : part;
      if (!part || !write_leaf(leaf, part, out)) return nb::none();
      out += leaf.size();
    }
    return as_bytes(encoded);
  }

  /// The fields of a muzero._views.View for what an environment's step() returned, or None.
  nb::object step(nb::handle returned) const {
    if (!PyTuple_CheckExact(returned.ptr()) || nb::len(returned) != 5) return nb::none();
    const auto parts = nb::borrow<nb::tuple>(returned);
    const nb::handle observation = parts[0], reward = parts[1], info = parts[4];
    const nb::handle terminated = parts[2], truncated = parts[3];
    if (!PyDict_CheckExact(info.ptr()) || !is_real(reward) || !is_flag(terminated) ||
        !is_flag(truncated)) {
      return nb::none();
    }
    const nb::object encoded = frame(observation);
    if (encoded.is_none()) return nb::none();
    const nb::bool_ has_terminated(terminated), is_truncated(truncated);
    nb::object mask = nb::none();
    if (!has_terminated && !is_truncated) {
      nb::handle given = mask_in(info);
      if (!given) given = mask_in(observation);
      if (given) mask = encode_mask(given);
      if (given && mask.is_none()) return nb::none();
    }
    return nb::make_tuple(encoded, mask, 0, nb::float_(reward), 0.0, has_terminated, is_truncated,
                          0);
  }

 private:
  static bool is_a(nb::handle object, nb::handle type) {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
  }
  bool is_integer(nb::handle number) const {
    return PyLong_CheckExact(number.ptr()) || is_a(number, numpy_integer_);
  }
  bool is_real(nb::handle number) const {
    return PyFloat_CheckExact(number.ptr()) || is_integer(number) || is_a(number, numpy_floating_);
  }
  bool is_flag(nb::handle flag) const {
    return PyBool_Check(flag.ptr()) || is_a(flag, numpy_bool_);
  }

  bool write_leaf(const Leaf& leaf, nb::handle part, char* out) const {
    if (leaf.kind == Leaf::Kind::one_hot) {
      int64_t number = 0;
      if (!is_integer(part) || !nb::try_cast(part, number)) return false;
      if (number < leaf.start || number >= leaf.start + leaf.values) return false;
      std::fill_n(out, leaf.values, 0);
      out[number - leaf.start] = 1;
      return true;
    }
    if (leaf.kind == Leaf::Kind::other || !part.type().is(numpy_array_)) return false;
    const ArrayMemory array(part);
    const std::string_view format = array.format_if_shaped(leaf.shape);
    if (leaf.kind == Leaf::Kind::floats ? format == "f" : format == "B" || format == "?") {
      std::memcpy(out, array.bytes(), leaf.size());
      return true;
    }
    if (leaf.kind != Leaf::Kind::floats || format != "d") return false;
    for (int64_t i = 0; i < leaf.values; ++i) {
      double wide = 0;
      std::memcpy(&wide, array.bytes() + i * sizeof wide, sizeof wide);
      const auto narrow = static_cast<float>(wide);
      std::memcpy(out + i * sizeof narrow, &narrow, sizeof narrow);
    }
    return true;
  }

  nb::handle mask_in(nb::handle dict) const {
    for (const nb::handle name : mask_names_) {
      if (const nb::handle mask = entry_of(dict, name); mask && !mask.is_none()) return mask;
    }
    return nullptr;
  }

  /// The mask's bytes if it is one byte for each action, each 0 or 1. Otherwise None.
  nb::object encode_mask(nb::handle mask) const {
    if (!mask.type().is(numpy_array_)) return nb::none();
    const ArrayMemory array(mask);
    const std::string_view format = array.format_if_shaped({&actions_, 1});
    if (format != "?" && format != "b" && format != "B") return nb::none();
    const std::string_view entries(array.bytes(), actions_);
    if (std::ranges::any_of(entries, [](char entry) { return entry != 0 && entry != 1; }))
      return nb::none();
    return as_bytes(entries);
  }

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

}  // namespace

void bind_fast_encoder(nb::module_& module) {
  nb::class_<FastEncoder>(module, "FastEncoder")
      .def(nb::init<nb::list, Py_ssize_t, nb::tuple>())
      .def("frame", &FastEncoder::frame, nb::arg().none())
      .def("step", &FastEncoder::step, nb::arg().none());
}

}  // namespace muzero::python
