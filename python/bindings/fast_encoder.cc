#include "fast_encoder.h"

#include <algorithm>
#include <cstring>
#include <numeric>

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

/// A dict's entry, or null if the key is missing or the object is not a plain dict.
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

bool is_a(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

}  // namespace

FastEncoder::Leaf::Leaf(nb::handle leaf) : path(leaf.attr("path")) {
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

FastEncoder::FastEncoder(const nb::list& leaves, Py_ssize_t actions, nb::tuple mask_names)
    : actions_(actions), mask_names_(std::move(mask_names)) {
  for (const nb::handle leaf : leaves) frame_size_ += leaves_.emplace_back(leaf).size();
}

nb::object FastEncoder::frame(nb::handle observation) const {
  thread_local std::vector<uint8_t> frame;
  frame.resize(frame_size_);
  if (!write_frame(observation, frame.data())) return nb::none();
  return nb::bytes(frame.data(), frame.size());
}

nb::object FastEncoder::step(nb::handle returned) const {
  thread_local std::vector<uint8_t> frame, legal;
  frame.resize(frame_size_);
  legal.resize(actions_);
  const std::optional<Outcome> outcome = write_step(returned, frame.data(), legal.data());
  if (!outcome) return nb::none();
  nb::object mask = nb::none();
  if (std::ranges::count(legal, 0) > 0) mask = nb::bytes(legal.data(), legal.size());
  return nb::make_tuple(nb::bytes(frame.data(), frame.size()), mask, 0,
                        nb::make_tuple(outcome->rewards[0]), outcome->terminated,
                        outcome->truncated, 0);
}

bool FastEncoder::read_step(nb::handle returned, TimeStep& step) const {
  if (step.frame.size() != frame_size_ || std::ssize(step.legal) != actions_) return false;
  const std::optional<Outcome> outcome = write_step(returned, step.frame.data(), step.legal.data());
  if (!outcome) return false;
  step.outcome = *outcome;
  step.player = 0;
  step.starting = false;
  return true;
}

std::optional<Outcome> FastEncoder::write_step(nb::handle returned, uint8_t* frame,
                                               uint8_t* legal) const {
  if (!PyTuple_CheckExact(returned.ptr()) || nb::len(returned) != 5) return std::nullopt;
  const auto parts = nb::borrow<nb::tuple>(returned);
  const nb::handle observation = parts[0], reward = parts[1], info = parts[4];
  const nb::handle terminated = parts[2], truncated = parts[3];
  if (!PyDict_CheckExact(info.ptr()) || !is_real(reward) || !is_flag(terminated) ||
      !is_flag(truncated) || !write_frame(observation, frame)) {
    return std::nullopt;
  }
  Outcome outcome{.terminated = PyObject_IsTrue(terminated.ptr()) == 1,
                  .truncated = PyObject_IsTrue(truncated.ptr()) == 1};
  if (!nb::try_cast(reward, outcome.rewards[0])) return std::nullopt;
  std::fill_n(legal, actions_, 1);
  if (outcome.terminated || outcome.truncated) return outcome;
  nb::handle mask = mask_in(info);
  if (!mask) mask = mask_in(observation);
  if (mask && !write_mask(mask, legal)) return std::nullopt;
  return outcome;
}

bool FastEncoder::write_frame(nb::handle observation, uint8_t* out) const {
  for (const Leaf& leaf : leaves_) {
    nb::handle part = observation;
    for (const nb::handle key : leaf.path) {
      if (part) part = part_of(part, key);
    }
    if (!part || !write_leaf(leaf, part, out)) return false;
    out += leaf.size();
  }
  return true;
}

bool FastEncoder::write_leaf(const Leaf& leaf, nb::handle part, uint8_t* out) const {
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

/// Accepts only an array with one byte for each action, each 0 or 1.
bool FastEncoder::write_mask(nb::handle mask, uint8_t* out) const {
  if (!mask.type().is(numpy_array_)) return false;
  const ArrayMemory array(mask);
  const std::string_view format = array.format_if_shaped({&actions_, 1});
  if (format != "?" && format != "b" && format != "B") return false;
  std::memcpy(out, array.bytes(), actions_);
  return std::all_of(out, out + actions_, [](uint8_t entry) { return entry <= 1; });
}

nb::handle FastEncoder::mask_in(nb::handle dict) const {
  for (const nb::handle name : mask_names_) {
    if (const nb::handle mask = entry_of(dict, name); mask && !mask.is_none()) return mask;
  }
  return nullptr;
}

bool FastEncoder::is_integer(nb::handle number) const {
  return PyLong_CheckExact(number.ptr()) || is_a(number, numpy_integer_);
}

bool FastEncoder::is_real(nb::handle number) const {
  return PyFloat_CheckExact(number.ptr()) || is_integer(number) || is_a(number, numpy_floating_);
}

bool FastEncoder::is_flag(nb::handle flag) const {
  return PyBool_Check(flag.ptr()) || is_a(flag, numpy_bool_);
}

void bind_fast_encoder(nb::module_& module) {
  nb::class_<FastEncoder>(module, "FastEncoder")
      .def(nb::init<nb::list, Py_ssize_t, nb::tuple>())
      .def("frame", &FastEncoder::frame, nb::arg().none())
      .def("step", &FastEncoder::step, nb::arg().none());
}

}  // namespace muzero::python
