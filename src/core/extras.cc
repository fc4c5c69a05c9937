#include "core/extras.h"

#include <dlfcn.h>

#include "core/files.h"
#include "core/system.h"
#include "core/text.h"

namespace muzero {
namespace {

constexpr std::string_view kTools = "tools";

Path module_file(const std::string& name) {
  return library_folder() / ("muzero_" + name + MUZERO_MODULE_SUFFIX);
}

std::string how_to_install(std::string_view extra) {
  if (extra == kTools) return "build every target";
  return fmt::format(R"(pip install "muzero[{}]")", extra);
}

}  // namespace

MissingExtra::MissingExtra(std::string_view extra, std::string_view problem)
    : InputError(fmt::format("{}: {}", problem, how_to_install(extra))), extra_(extra) {}

bool has_module(const std::string& name) { return std::filesystem::exists(module_file(name)); }

const void* load_module(const std::string& name) {
  // RTLD_LOCAL keeps the symbols of different modules' dependencies from clashing.
  void* library = dlopen(module_file(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "muzero_module") : nullptr;
  if (entry == nullptr) throw Error(fmt::format("cannot load the {} module: {}", name, dlerror()));
  return reinterpret_cast<const void* (*)()>(entry)();
}

const void* load_tool_module(const std::string& name) {
  if (!has_module(name))
    throw MissingExtra(kTools, fmt::format("this build has no {} module", name));
  return load_module(name);
}

}  // namespace muzero
