#include "env/registry.h"

#include <map>
#include <stdexcept>

#include "core/caller.h"
#include "core/text.h"
#include "env/library.h"

namespace muzero {
namespace {

std::map<std::string, EnvironmentType>& registered_environments() {
  static std::map<std::string, EnvironmentType> types;
  return types;
}

}  // namespace

bool register_environment(EnvironmentType type) {
  const std::string name = type.name;
  if (!registered_environments().emplace(name, std::move(type)).second)
    throw std::logic_error("two environments are named " + name);
  return true;
}

std::vector<std::string> environment_names() {
  std::vector<std::string> names;
  for (const auto& [name, type] : registered_environments()) names.push_back(name);
  return names;
}

EnvironmentName::EnvironmentName(const std::string& name) {
  if (name.starts_with("gym:")) {
    kind = Kind::gymnasium;
    runs_code = name.find(':', 4) != std::string::npos;  // gym:MODULE:ID imports the module
  } else if (name.starts_with("spiel:")) {
    kind = Kind::open_spiel;
  } else if (name.starts_with("py:") || name == "python") {
    kind = name == "python" ? Kind::python_object : Kind::python_file;
    runs_code = true;
  } else if (name == kCppGameName) {
    kind = Kind::cpp_object;
    runs_code = true;
  } else if (name.ends_with(".so") || name.ends_with(".dylib")) {
    kind = Kind::library;
    runs_code = true;
  } else if (const auto found = registered_environments().find(name);
             found != registered_environments().end()) {
    type = &found->second;
  }
}

std::string with_implied_prefix(const std::string& name) {
  const EnvironmentName parsed(name);
  if (parsed.kind != EnvironmentName::Kind::built_in || parsed.type != nullptr) return name;
  if (name.ends_with(".py") || name.find(".py:") != std::string::npos) return "py:" + name;
  const std::string_view before_version(name.data(), name.find_last_not_of("0123456789") + 1);
  if (before_version.size() < name.size() && before_version.ends_with("-v")) return "gym:" + name;
  return name;
}

EnvironmentSource open_environment(const EnvSettings& settings, const PythonOpener& python) {
  if (settings.name.empty()) {
    throw InputError(
        fmt::format("this names no environment: give {}, set env.name, or start with a line such "
                    "as extends = \"cartpole\"",
                    kEnvOption));
  }
  const EnvironmentName name(settings.name);
  if (name.in_python()) {
    if (!python) throw NeedsPython(settings.name);
    return with_step_checks(python(settings));
  }
  if (settings.workers > 0) throw InputError("env.workers is for environments written in Python");
  if (name.kind == EnvironmentName::Kind::cpp_object) {
    if (!python) throw InputError("this game was given to muzero::train in C++: name its library");
    return with_step_checks(python(settings));
  }
  if (name.kind == EnvironmentName::Kind::library)
    return with_step_checks(library_source(settings.name));
  if (name.type == nullptr) {
    throw InputError(fmt::format("env.name: there is no environment '{}'; {}", settings.name,
                                 suggestion(settings.name, environment_names())));
  }
  return name.type->open(settings);
}

}  // namespace muzero
