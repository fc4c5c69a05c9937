#include "profile/names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "core/text.h"

namespace muzero::profile {
namespace {

std::string with_slashes(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return path;
}

bool is_notebook_cell(std::string_view file) {
  return file.starts_with("<ipython-input-") || contains_pattern(file, "ipykernel_*.py") ||
         contains_pattern(file, "ipython-input-*.py") || file.starts_with("Cell In") ||
         (file.size() > 8 && file.ends_with(".py") &&
          file.find_first_not_of("0123456789") == file.size() - 3);
}

struct LibraryFile {
  std::string relative_path;
  const char* category;
};

/// Locates a file among the installed packages, or else in the standard library.
std::optional<LibraryFile> find_in_library(const std::string& file) {
  const std::string path = with_slashes(file);
  if (const size_t at = path.rfind("-packages/"); at != std::string_view::npos)
    return LibraryFile{path.substr(at + 10), "installed package"};
  if (path.starts_with("<frozen "))
    return LibraryFile{path.substr(8, path.size() - 9), "standard library"};
  for (const char* folder : {"/lib/python", "/Lib"}) {
    const size_t at = path.rfind(folder);
    if (at == std::string_view::npos) continue;
    const size_t slash =
        path.find_first_not_of("0123456789.t", at + std::string_view(folder).size());
    if (slash != std::string_view::npos && path[slash] == '/')
      return LibraryFile{path.substr(slash + 1), "standard library"};
  }
  return std::nullopt;
}

}  // namespace

Location Location::of(std::string_view name) {
  if (name.starts_with('{') && name.ends_with('}'))
    return {"~", 0, fmt::format("<{}>", name.substr(1, name.size() - 2))};
  for (size_t colon = name.size();
       name.ends_with(')') && colon > 0 &&
       (colon = name.rfind(':', colon - 1)) != std::string_view::npos;) {
    int64_t line = 0;
    const auto [after, error] = std::from_chars(name.data() + colon + 1, &name.back(), line);
    if (error == std::errc() && *after == '(')
      return {std::string(name.substr(0, colon)), line, {after + 1, &name.back()}};
  }
  return {"~", 0, std::string(name)};
}

std::string Location::name() const {
  if (file != "~" || line != 0) return fmt::format("{}:{}({})", file, line, function);
  const bool bracketed = function.starts_with('<') && function.ends_with('>');
  return bracketed ? "{" + function.substr(1, function.size() - 2) + "}" : function;
}

std::string Location::base_name() const {
  return is_notebook_cell(file) ? "<cell>" : file.substr(file.find_last_of("/\\") + 1);
}

std::string Location::package() const {
  const auto first_part = [](const std::string& path) {
    return path.substr(0, path.find_first_of("./"));
  };
  if (built_in()) {
    // <method 'x' of 'numpy.ndarray' objects>, <built-in method time.sleep>, aten::add
    if (const size_t scope = function.find("::"); scope != std::string_view::npos)
      return function.substr(0, scope);
    const size_t of = function.find(" of '");
    const std::string owner =
        function.substr(of != std::string_view::npos ? of + 5 : function.find_last_of("< ") + 1);
    return owner.find('.') != std::string_view::npos ? first_part(owner) : "builtins";
  }
  if (const std::optional<LibraryFile> library = find_in_library(file))
    return first_part(library->relative_path);
  const std::string folder = with_slashes(file.substr(0, file.find_last_of("/\\") + 1));
  if (is_notebook_cell(file) || folder.size() < 2) return first_part(base_name());
  const std::string trimmed = folder.substr(0, folder.size() - 1);
  return trimmed.substr(trimmed.rfind('/') + 1);
}

std::string Location::category() const {
  if (built_in()) return "built in";
  if (is_notebook_cell(file)) return "notebook";
  const std::optional<LibraryFile> library = find_in_library(file);
  return library ? library->category : "own code";
}

bool matches_pattern(std::string_view text, std::string_view pattern) {
  const auto lower = [](char character) {
    return std::tolower(static_cast<unsigned char>(character));
  };
  size_t last_star = std::string_view::npos;
  size_t star_match_end = 0;
  size_t pattern_at = 0;
  for (size_t at = 0; at < text.size();) {
    if (pattern_at < pattern.size() && pattern[pattern_at] == '*') {
      last_star = pattern_at++;
      star_match_end = at;
    } else if (pattern_at < pattern.size() && lower(pattern[pattern_at]) == lower(text[at])) {
      ++pattern_at;
      ++at;
    } else if (last_star != std::string_view::npos) {
      pattern_at = last_star + 1;
      at = ++star_match_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', pattern_at) == std::string_view::npos;
}

bool contains_pattern(std::string_view text, std::string_view pattern) {
  return matches_pattern(text, "*" + std::string(pattern) + "*");
}

bool is_data_loader(std::string_view name) {
  constexpr std::array kLoaders{"dataloader.py:*(__next__)", "enumerate(DataLoader)",
                                "IteratorGetNext", "iterator_ops.py:*(__next__)"};
  return std::ranges::any_of(kLoaders,
                             [&](const char* loader) { return contains_pattern(name, loader); });
}

}  // namespace muzero::profile
