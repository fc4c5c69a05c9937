// The engine's Emulator interface, served by muzero/_emulator.py.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "env/atari.h"

namespace muzero::python {
namespace {

nb::module_ emulator_module() { return nb::module_::import_("muzero._emulator"); }

class PythonEmulator final : public Emulator {
 public:
  explicit PythonEmulator(nb::object emulator) : emulator_(share(std::move(emulator))) {}

  std::string version() const override { return call<std::string>("version"); }
  std::vector<int> minimal_actions() const override {
    return call<std::vector<int>>("minimal_actions");
  }
  std::pair<int, int> screen_size() const override {
    return call<std::pair<int, int>>("screen_size");
  }
  int act(int action) override { return call<int>("act", action); }
  Status status() const override {
    const auto [lives, game_over] = call<std::pair<int, bool>>("status");
    return {lives, game_over};
  }
  void read_screen(bool gray, std::vector<uint8_t>& screen) const override {
    const nb::gil_scoped_acquire gil;
    const auto pixels = call<nb::ndarray<const uint8_t, nb::c_contig>>("screen", gray);
    screen.assign(pixels.data(), pixels.data() + pixels.size());
  }
  std::string save() const override {
    const nb::gil_scoped_acquire gil;
    const auto state = call<nb::bytes>("save");
    return {state.c_str(), state.size()};
  }
  void restore(const std::string& state) override {
    const nb::gil_scoped_acquire gil;
    emulator_->attr("restore")(as_bytes(state));
  }

 private:
  template <class Result, class... Arguments>
  Result call(const char* method, Arguments... arguments) const {
    const nb::gil_scoped_acquire gil;
    return nb::cast<Result>(emulator_->attr(method)(arguments...));
  }

  Shared emulator_;
};

std::unique_ptr<Emulator> start_in_python(const std::string& rom) {
  const nb::gil_scoped_acquire gil;
  const nb::object emulator = emulator_module().attr("start")(Path(rom));
  return emulator.is_none() ? nullptr : std::make_unique<PythonEmulator>(emulator);
}

std::optional<Path> rom_folder_of_package() {
  const nb::gil_scoped_acquire gil;
  return nb::cast<std::optional<Path>>(emulator_module().attr("rom_folder")());
}

}  // namespace

void register_emulator() {
  static const EmulatorSource source{start_in_python, rom_folder_of_package};
  set_python_emulator(&source);
}

}  // namespace muzero::python
