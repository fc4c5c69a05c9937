#include <simdjson.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text.h"
#include "maze/config.h"
#include "maze_files/arrays.h"
#include "maze_files/zanj.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;
using Text = std::string_view;
static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

/// Runs `work`, and puts `place` in front of the message of any input or JSON error that it throws.
template <class Place, class Work>
auto with_error_context(const Place& place, const Work& work) {
  const auto with_place = [&](const std::exception& error) {
    return InputError(fmt::format("{}: {}", place, error.what()));
  };
  try {
    return work();
  } catch (const InputError& error) {
    throw with_place(error);
  } catch (const simdjson::simdjson_error& error) {
    throw with_place(error);
  } catch (const Json::exception& error) {
    throw with_place(error);
  }
}

Text right_trimmed(Text text) { return text.substr(0, text.find_last_not_of(" \t\r\n") + 1); }
Text unquoted(Text text) {
  return text.size() >= 2 && text[0] == '"' ? text.substr(1, text.size() - 2) : text;
}

/// A JSON object's fields, with their values still unparsed.
struct JsonFields {
  struct Field {
    Text key, value;
  };
  std::vector<Field> all;

  /// Returns an empty text if the key is missing or null.
  Text find(Text key) const {
    const auto found = std::ranges::find(all, key, &Field::key);
    return found == all.end() || found->value == "null" ? Text() : found->value;
  }
  Text at(Text key) const {
    if (find(key).empty()) throw InputError(fmt::format("it has no '{}'", key));
    return find(key);
  }
  Text tag() const {
    return unquoted(find(kOldFormatKey).empty() ? at(kFormatKey) : find(kOldFormatKey));
  }
};

/// Decodes a dataset in the full, minimal or minimal_soln_cat form.
class Reader {
 public:
  explicit Reader(const Members& members) : members_(members) {}

  Dataset read() {
    const Text text = member(kRootMember);
    const JsonFields root = with_error_context(kRootMember, [&] {
      return parse_fields(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
    });
    const Text tag = with_error_context(kRootMember, [&] { return read_header(root); });
    if (tag == "MazeDataset") {
      read_full(with_error_context(kRootMember, [&] { return root.at("mazes"); }));
    } else {
      read_minimal(root, tag == "MazeDataset:minimal");
    }
    record_unknown_keys(root, {"cfg", "fname", "generation_metadata_collected", "mazes",
                               "maze_connection_lists", "maze_solution_lengths", "maze_solutions",
                               "maze_solutions_concat", "maze_endpoints"});
    if (const Json stated = Json::parse(dataset_.config)["n_mazes"]; stated != dataset_.size()) {
      dataset_.read_warnings.push_back(fmt::format(
          "cfg.n_mazes was {}, and is now the true count, {}", stated.dump(), dataset_.size()));
    }
    dataset_.config = with_error_context(
        kRootMember + ": cfg", [&] { return completed_config(dataset_.config, dataset_.size()); });
    for (const std::string& key : unknown_keys_)
      dataset_.read_warnings.push_back(fmt::format(
          "the key '{}' is no part of a maze dataset, and is not kept", printable(key)));
    return std::move(dataset_);
  }

 private:
  /// A member's contents. JSON is followed by the padding that simdjson needs.
  Text member(Text name) {
    const auto found = members_.find(name);
    if (found == members_.end())
      throw InputError(fmt::format("the member {} is missing", printable(name)));
    const std::string& bytes = found->second;
    // References can name one member many times, so every use counts towards the limit.
    bytes_referenced_ += static_cast<double>(bytes.size()) + 100;
    if (bytes_referenced_ > kMaxDatasetBytes)
      throw InputError(fmt::format("its references expand past the limit of {}",
                                   readable_bytes(kMaxDatasetBytes)));
    if (name.ends_with(".npy") || bytes.capacity() >= bytes.size() + kPadding) return bytes;
    return Text(padded_copies_.emplace_back(bytes + std::string(kPadding, 0)))
        .substr(0, bytes.size());
  }

  JsonFields parse_fields(Text text) {
    JsonFields result;
    result.all.reserve(8);
    simdjson::ondemand::document document =
        parser_.iterate(text.data(), text.size(), text.size() + kPadding);
    for (simdjson::ondemand::field field : document.get_object()) {
      const Text key = field.escaped_key();
      result.all.push_back({key, right_trimmed(field.value().raw_json())});
    }
    return result;
  }

  static std::vector<Text> lines_of(Text text) {
    std::vector<Text> lines;
    for (size_t begin = 0, end = 0; end != Text::npos; begin = end + 1) {
      end = text.find('\n', begin);
      if (const Text line = right_trimmed(text.substr(begin, end - begin)); !line.empty())
        lines.push_back(line);
    }
    return lines;
  }

  /// Minifies JSON, renames the old format key, and replaces each `$ref` with the member it names.
  std::string normalized_json(Text text, int depth = 0) {
    if (depth > 8) throw InputError("its references go round in a circle");
    std::string minified(text.size() + kPadding, 0);
    size_t size = 0;
    if (simdjson::minify(text.data(), text.size(), minified.data(), size) != simdjson::SUCCESS)
      throw InputError("a string is not closed");
    minified.resize(size);
    // This bounds the nesting too, before any recursion over it.
    if (const simdjson::error_code error = validator_.parse(minified).error();
        error != simdjson::SUCCESS)
      throw simdjson::simdjson_error(error);
    if (old_tag_) minified = with_key_renamed(std::move(minified), kOldFormatKey, kFormatKey);
    if (minified.find('$') == std::string::npos) return minified;
    Json json = Json::parse(minified);
    resolve_references(json, depth);
    return json.dump();
  }

  void resolve_references(Json& json, int depth) {
    if (!json.is_object() || !json.contains("$ref")) {
      if (!json.is_structured()) return;
      for (Json& item : json) resolve_references(item, depth);
      return;
    }
    const std::string name = json["$ref"];
    const Text bytes = member(name);
    with_error_context(printable(name), [&] {
      std::string text;
      if (name.ends_with(".npy")) {
        std::string storage;
        const Array array = from_npy(bytes, storage);
        if (array.size() > 0) encode_lists(array, text);
        json = {{kFormatKey, "numpy.ndarray:array_list_meta"},
                {"data", Json::parse(text.empty() ? "[]" : text)},
                {"shape", array.shape},
                {"dtype", array.type->name}};
        return;
      }
      json = Json::array();
      for (const Text line : lines_of(bytes))
        json.push_back(Json::parse(normalized_json(line, depth + 1)));
    });
  }

  /// An array with the name that error messages give it.
  struct NamedArray : Array {
    std::string name;  // of its member, or its key
  };

  /// Decodes the array under `key`, in any encoding. The result may view `storage`.
  NamedArray read_array(const JsonFields& owner, const char* key, std::string& storage) {
    return with_error_context(key, [&]() -> NamedArray {
      const JsonFields described = parse_fields(owner.at(key));
      const Text tag = described.tag();
      if (tag.ends_with(":external")) {
        const Text name = unquoted(described.at("$ref"));
        const Text bytes = member(name);
        const Array found =
            with_error_context(printable(name), [&] { return from_npy(bytes, storage); });
        if (!described.find("shape").empty() &&
            parse_shape(described.find("shape")) != found.shape) {
          throw InputError(
              fmt::format("{} has the shape {}, which disagrees with the one stated for it",
                          printable(name), found.shape_text()));
        }
        return {found, printable(name)};
      }
      Array found{&ElementType::named(unquoted(described.at("dtype"))),
                  parse_shape(described.at("shape"))};
      if (tag.ends_with(":array_list_meta")) {
        decode_lists(described.at("data"), found, storage);
      } else if (tag.ends_with(":array_b64_meta") || tag.ends_with(":array_hex_meta")) {
        const Text data = described.at("data");
        const std::string plain = data.find('\\') == Text::npos
                                      ? std::string(unquoted(data))
                                      : Json::parse(normalized_json(data)).get<std::string>();
        if (tag.ends_with("b64_meta")) {
          decode_base64(plain, storage);
        } else {
          decode_hex(plain, storage);
        }
      } else {
        throw InputError(fmt::format("'{}' is no encoding of an array", printable(tag)));
      }
      found.bytes = storage;
      found.check_size();
      return {found, key};
    });
  }

  /// In `wanted`, -1 stands for any extent.
  static void require_shape(const NamedArray& array, std::initializer_list<int64_t> wanted) {
    if (std::ranges::equal(array.shape, wanted, [](int64_t extent, int64_t expected) {
          return expected < 0 || extent == expected;
        }))
      return;
    std::vector<std::string> extents;
    for (const int64_t expected : wanted)
      extents.push_back(expected < 0 ? "any" : fmt::to_string(expected));
    throw InputError(fmt::format(
        "{}: its shape {} disagrees with the [{}] that cfg.grid_n and the other arrays call for",
        array.name, array.shape_text(), join(extents, ",")));
  }

  /// Reads the config and the collected metadata, and returns the tag that names the form.
  Text read_header(const JsonFields& root) {
    const Text tag = root.tag();
    old_tag_ = root.find(kFormatKey).empty();
    if (tag != "MazeDataset" && tag != "MazeDataset:minimal" &&
        tag != "MazeDataset:minimal_soln_cat") {
      throw InputError(
          fmt::format("it holds a '{}', and not a MazeDataset", printable(tag.substr(0, 100))));
    }
    dataset_.config = with_error_context("cfg", [&] { return normalized_json(root.at("cfg")); });
    const int64_t grid = with_error_context(
        "cfg.grid_n", [&] { return Json::parse(dataset_.config).at("grid_n").get<int64_t>(); });
    check_grid(grid);
    dataset_.grid = static_cast<int>(grid);
    if (const Text collected = root.find("generation_metadata_collected"); !collected.empty())
      dataset_.collected_metadata = normalized_json(collected);
    return tag;
  }

  void add_passages(const NamedArray& passages) {
    if (passages.type->width == 1) {
      const auto* first = reinterpret_cast<const uint8_t*>(passages.bytes.data());
      dataset_.passages.insert(dataset_.passages.end(), first, first + passages.size());
      return;
    }
    // Any value but 0 or 1 becomes 2, which problem_with_walls() then reports.
    for (size_t i = 0; i < passages.size(); ++i)
      dataset_.passages.push_back(std::min<uint64_t>(passages[i], 2));
  }

  static Cell cell_at(const Array& array, size_t index) {
    const auto narrow = [](int64_t value) {
      return static_cast<int16_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
    };
    return {narrow(array[2 * index]), narrow(array[2 * index + 1])};
  }

  /// Adds the next maze's solution and validates the maze, whose passages must already be added.
  /// `error_prefix(array)` gives the text that goes before a problem with that array.
  template <class ErrorPrefix>
  void add_solution(const NamedArray& passages, const NamedArray& solutions, size_t first,
                    size_t length, const ErrorPrefix& error_prefix) {
    const size_t maze = dataset_.size();
    const size_t before = dataset_.solution_cells.size();
    dataset_.solution_ends.push_back(before + length);
    dataset_.solution_cells.resize(before + length);
    for (size_t i = 0; i < length; ++i)
      dataset_.solution_cells[before + i] = cell_at(solutions, first + i);
    dataset_.metadata_indices.push_back(MetadataTable::kNone);
    if (const std::string problem = problem_with_walls(dataset_.walls(maze)); !problem.empty())
      throw InputError(error_prefix(passages) + problem);
    if (const std::string problem =
            problem_with_path(dataset_.walls(maze), dataset_.solution(maze));
        !problem.empty())
      throw InputError(error_prefix(solutions) + problem);
  }

  void read_minimal(const JsonFields& root, bool padded) {
    const NamedArray passages = read_array(root, "maze_connection_lists", passage_storage_);
    const NamedArray lengths = read_array(root, "maze_solution_lengths", length_storage_);
    const NamedArray solutions =
        read_array(root, padded ? "maze_solutions" : "maze_solutions_concat", solution_storage_);
    require_shape(passages, {-1, 2, dataset_.grid, dataset_.grid});
    const int64_t count = passages.shape[0];
    require_shape(lengths, {count});
    if (padded) {
      require_shape(solutions, {count, -1, 2});
    } else {
      require_shape(solutions, {-1, 2});
    }
    add_passages(passages);
    dataset_.solution_cells.reserve(solutions.size() / 2);
    for (int64_t i = 0; i < count; ++i) {
      const auto error_prefix = [&](const NamedArray& array) {
        return fmt::format("{}: maze {}: ", array.name, i);
      };
      const int64_t first = padded ? i * solutions.shape[1] : std::ssize(dataset_.solution_cells);
      const int64_t room = padded ? solutions.shape[1] : solutions.shape[0] - first;
      if (lengths[i] < 1 || lengths[i] > room)
        throw InputError(fmt::format("{}its solution has {} cells, and {} has room for 1 to {}",
                                     error_prefix(lengths), lengths[i], solutions.name, room));
      add_solution(passages, solutions, first, lengths[i], error_prefix);
    }
    if (padded) return;
    require_shape(solutions, {std::ssize(dataset_.solution_cells), 2});
    if (root.find("maze_endpoints").empty()) return;
    const NamedArray ends = read_array(root, "maze_endpoints", endpoint_storage_);
    require_shape(ends, {count, 2, 2});
    for (int64_t i = 0; i < count; ++i) {
      if (cell_at(ends, 2 * i) != dataset_.solution(i).front() ||
          cell_at(ends, 2 * i + 1) != dataset_.solution(i).back()) {
        throw InputError(
            fmt::format("{}: maze {}: these are not the ends of its solution", ends.name, i));
      }
    }
  }

  /// Reads the full form's mazes, which are a JSON list or a reference to a JSON Lines member.
  void read_full(Text text) {
    std::string name = kRootMember;
    const std::vector<Text> mazes = with_error_context(kRootMember + ": mazes", [&] {
      if (text.starts_with('{')) {
        name = unquoted(parse_fields(text).at("$ref"));
        return lines_of(member(name));
      }
      std::vector<Text> items;
      simdjson::ondemand::document document =
          parser_.iterate(text.data(), text.size(), text.size() + kPadding);
      for (simdjson::ondemand::value item : document.get_array()) items.push_back(item.raw_json());
      return items;
    });
    name = printable(name);
    for (size_t i = 0; i < mazes.size(); ++i)
      with_error_context(fmt::format("{}: maze {}", name, i),
                         [&] { read_maze(parse_fields(mazes[i])); });
    dataset_.metadata_from_file = true;
  }

  void read_maze(const JsonFields& maze) {
    const NamedArray passages = read_array(maze, "connection_list", passage_storage_);
    const NamedArray solution = read_array(maze, "solution", solution_storage_);
    require_shape(passages, {2, dataset_.grid, dataset_.grid});
    require_shape(solution, {-1, 2});
    add_passages(passages);
    add_solution(passages, solution, 0, solution.shape[0],
                 [](const NamedArray& array) { return array.name + ": "; });
    for (const auto& [key, index] :
         {std::pair("start_pos", size_t{0}), {"end_pos", solution.size() / 2 - 1}}) {
      if (maze.find(key).empty()) continue;
      const NamedArray end = read_array(maze, key, endpoint_storage_);
      require_shape(end, {2});
      if (cell_at(end, 0) != cell_at(solution, index))
        throw InputError(fmt::format("{} is not that end of its solution", key));
    }
    record_unknown_keys(maze,
                        {"connection_list", "solution", "start_pos", "end_pos", "generation_meta"});
    const Text meta = maze.find("generation_meta");
    if (meta.empty()) return;
    if (!meta.starts_with('{')) throw InputError("generation_meta is not an object");
    const auto [known, is_new] = metadata_index_by_text_.try_emplace(meta);
    if (is_new)
      known->second = dataset_.metadata.add(
          with_error_context("generation_meta", [&] { return normalized_json(meta); }));
    dataset_.metadata_indices.back() = known->second;
  }

  void record_unknown_keys(const JsonFields& object, std::initializer_list<Text> known) {
    for (const auto& [key, value] : object.all) {
      if (std::ranges::count(known, key) == 0 && key != kFormatKey && key != kOldFormatKey &&
          unknown_keys_.size() < 20)
        unknown_keys_.emplace(key);
    }
  }

  const Members& members_;
  Dataset dataset_;
  simdjson::ondemand::parser parser_;
  simdjson::dom::parser validator_;
  std::deque<std::string> padded_copies_;
  std::string passage_storage_, length_storage_, solution_storage_, endpoint_storage_;
  std::unordered_map<Text, uint32_t> metadata_index_by_text_;
  std::set<std::string> unknown_keys_;
  double bytes_referenced_ = 0;
  bool old_tag_ = false;
};

}  // namespace

Dataset deserialize(const Members& members) {
  if (members.contains(kRootMember) && !members.contains(kMetaMember))
    throw InputError(fmt::format("the member {} is missing", kMetaMember));
  return Reader(members).read();
}

Dataset read(const Path& path) {
  const std::string bytes = read_file(path, static_cast<uint64_t>(kMaxDatasetBytes));
  return with_error_context(path.string(), [&] { return deserialize(unzip(bytes)); });
}

}  // namespace muzero::maze
