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

/// Says where an error came from.
template <class Place, class Work>
auto within(const Place& place, const Work& work) {
  const auto placed = [&](const std::exception& error) {
    return InputError(fmt::format("{}: {}", place, error.what()));
  };
  try {
    return work();
  } catch (const InputError& error) {
    throw placed(error);
  } catch (const simdjson::simdjson_error& error) {
    throw placed(error);
  } catch (const Json::exception& error) {
    throw placed(error);
  }
}

Text right_trimmed(Text text) { return text.substr(0, text.find_last_not_of(" \t\r\n") + 1); }
Text unquoted(Text text) {
  return text.size() >= 2 && text[0] == '"' ? text.substr(1, text.size() - 2) : text;
}

/// An object's members, with their values still as text.
struct Fields {
  std::vector<std::pair<Text, Text>> all;

  Text find(Text key) const {
    const auto found = std::ranges::find(all, key, &std::pair<Text, Text>::first);
    return found == all.end() || found->second == "null" ? Text() : found->second;
  }
  Text at(Text key) const {
    if (find(key).empty()) throw InputError(fmt::format("it has no '{}'", key));
    return find(key);
  }
  Text tag() const { return unquoted(find(kOldTag).empty() ? at(kTag) : find(kOldTag)); }
};

class Reader {
 public:
  explicit Reader(const Members& members) : members_(members) {}

  Dataset read() {
    const Text text = member(kRootMember);
    const Fields root = within(
        kRootMember, [&] { return fields(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0)); });
    const Text tag = within(kRootMember, [&] { return read_header(root); });
    if (tag == "MazeDataset") {
      read_mazes(within(kRootMember, [&] { return root.at("mazes"); }));
    } else {
      read_minimal(root, tag == "MazeDataset:minimal");
    }
    note_unknown(root, {"cfg", "fname", "generation_metadata_collected", "mazes",
                        "maze_connection_lists", "maze_solution_lengths", "maze_solutions",
                        "maze_solutions_concat", "maze_endpoints"});
    if (const Json stated = Json::parse(dataset_.config)["n_mazes"]; stated != dataset_.size()) {
      dataset_.losses.push_back(fmt::format("cfg.n_mazes was {}, and is now the true count, {}",
                                            stated.dump(), dataset_.size()));
    }
    dataset_.config = within(kRootMember + ": cfg",
                             [&] { return completed_config(dataset_.config, dataset_.size()); });
    for (const std::string& key : unknown_)
      dataset_.losses.push_back(fmt::format(
          "the key '{}' is no part of a maze dataset, and is not kept", printable(key)));
    return std::move(dataset_);
  }

 private:
  Text member(Text name) {
    const auto found = members_.find(name);
    if (found == members_.end())
      throw InputError(fmt::format("the member {} is missing", printable(name)));
    const std::string& bytes = found->second;
    // References can name one member many times.
    if ((fetched_ += static_cast<double>(bytes.size()) + 100) > kMostBytes)
      throw InputError("its references expand past the limit of " + readable_bytes(kMostBytes));
    if (name.ends_with(".npy") || bytes.capacity() >= bytes.size() + kPadding) return bytes;
    return Text(padded_.emplace_back(bytes + std::string(kPadding, 0))).substr(0, bytes.size());
  }

  Fields fields(Text text) {
    Fields result;
    result.all.reserve(8);
    simdjson::ondemand::document document =
        parser_.iterate(text.data(), text.size(), text.size() + kPadding);
    for (simdjson::ondemand::field field : document.get_object()) {
      const Text key = field.escaped_key();
      result.all.emplace_back(key, right_trimmed(field.value().raw_json()));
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

  /// Without spaces, with the new tag, and with external members put in their places.
  std::string self_contained(Text text, int depth = 0) {
    if (depth > 8) throw InputError("its references go round in a circle");
    std::string small(text.size() + kPadding, 0);
    size_t size = 0;
    if (simdjson::minify(text.data(), text.size(), small.data(), size) != simdjson::SUCCESS)
      throw InputError("a string is not closed");
    small.resize(size);
    // This bounds the nesting too, before any recursion over it.
    if (const simdjson::error_code error = validator_.parse(small).error();
        error != simdjson::SUCCESS)
      throw simdjson::simdjson_error(error);
    if (old_tag_) small = with_key_renamed(std::move(small), kOldTag, kTag);
    if (small.find('$') == std::string::npos) return small;
    Json json = Json::parse(small);
    resolve(json, depth);
    return json.dump();
  }

  void resolve(Json& json, int depth) {
    if (!json.is_object() || !json.contains("$ref")) {
      if (!json.is_structured()) return;
      for (Json& item : json) resolve(item, depth);
      return;
    }
    const std::string name = json["$ref"];
    const Text bytes = member(name);
    within(printable(name), [&] {
      std::string text;
      if (name.ends_with(".npy")) {
        std::string storage;
        const Array array = from_npy(bytes, storage);
        if (array.size() > 0) encode_lists(array, text);
        json = {{kTag, "numpy.ndarray:array_list_meta"},
                {"data", Json::parse(text.empty() ? "[]" : text)},
                {"shape", array.shape},
                {"dtype", array.type->name}};
        return;
      }
      json = Json::array();
      for (const Text line : lines_of(bytes))
        json.push_back(Json::parse(self_contained(line, depth + 1)));
    });
  }

  struct Named : Array {
    std::string name;  // of its member, or its key
  };

  Named array(const Fields& owner, const char* key, std::string& storage) {
    return within(key, [&]() -> Named {
      const Fields described = fields(owner.at(key));
      const Text tag = described.tag();
      if (tag.ends_with(":external")) {
        const Text name = unquoted(described.at("$ref"));
        const Text bytes = member(name);
        const Array found = within(printable(name), [&] { return from_npy(bytes, storage); });
        if (!described.find("shape").empty() &&
            extents_in(described.find("shape")) != found.shape) {
          throw InputError(
              fmt::format("{} has the shape {}, which disagrees with the one stated for it",
                          printable(name), found.shape_text()));
        }
        return {found, printable(name)};
      }
      Array found{&ElementType::named(unquoted(described.at("dtype"))),
                  extents_in(described.at("shape"))};
      if (tag.ends_with(":array_list_meta")) {
        decode_lists(described.at("data"), found, storage);
      } else if (tag.ends_with(":array_b64_meta") || tag.ends_with(":array_hex_meta")) {
        const Text data = described.at("data");
        const std::string plain = data.find('\\') == Text::npos
                                      ? std::string(unquoted(data))
                                      : Json::parse(self_contained(data)).get<std::string>();
        (tag.ends_with("b64_meta") ? decode_base64 : decode_hex)(plain, storage);
      } else {
        throw InputError(fmt::format("'{}' is no encoding of an array", printable(tag)));
      }
      found.bytes = storage;
      found.require_whole();
      return {found, key};
    });
  }

  /// -1 stands for any extent.
  static void require_shape(const Named& array, std::initializer_list<int64_t> wanted) {
    if (std::ranges::equal(array.shape, wanted,
                           [](int64_t extent, int64_t due) { return due < 0 || extent == due; }))
      return;
    std::vector<std::string> extents;
    for (const int64_t due : wanted) extents.push_back(due < 0 ? "any" : fmt::to_string(due));
    throw InputError(fmt::format(
        "{}: its shape {} disagrees with the [{}] that cfg.grid_n and the other arrays call for",
        array.name, array.shape_text(), join(extents, ",")));
  }

  Text read_header(const Fields& root) {
    const Text tag = root.tag();
    old_tag_ = root.find(kTag).empty();
    if (tag != "MazeDataset" && tag != "MazeDataset:minimal" &&
        tag != "MazeDataset:minimal_soln_cat") {
      throw InputError(
          fmt::format("it holds a '{}', and not a MazeDataset", printable(tag.substr(0, 100))));
    }
    dataset_.config = within("cfg", [&] { return self_contained(root.at("cfg")); });
    const int64_t grid = within(
        "cfg.grid_n", [&] { return Json::parse(dataset_.config).at("grid_n").get<int64_t>(); });
    check_grid(grid);
    dataset_.grid = static_cast<int>(grid);
    if (const Text collected = root.find("generation_metadata_collected"); !collected.empty())
      dataset_.collected = self_contained(collected);
    return tag;
  }

  void add_passages(const Named& passages) {
    if (passages.type->width == 1) {
      const auto* first = reinterpret_cast<const uint8_t*>(passages.bytes.data());
      dataset_.passages.insert(dataset_.passages.end(), first, first + passages.size());
      return;
    }
    for (size_t i = 0; i < passages.size(); ++i)
      dataset_.passages.push_back(std::min<uint64_t>(passages[i], 2));
  }

  static Cell cell_at(const Array& array, size_t index) {
    const auto narrow = [](int64_t value) {
      return static_cast<int16_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
    };
    return {narrow(array[2 * index]), narrow(array[2 * index + 1])};
  }

  /// The maze's passages are in place. `whose` goes before a problem.
  template <class Whose>
  void add_solution(const Named& passages, const Named& solutions, size_t first, size_t length,
                    const Whose& whose) {
    const size_t maze = dataset_.size();
    const size_t before = dataset_.cells.size();
    dataset_.cells.resize(dataset_.ends.emplace_back(before + length));
    for (size_t i = 0; i < length; ++i) dataset_.cells[before + i] = cell_at(solutions, first + i);
    dataset_.meta_numbers.push_back(MetaTexts::kNone);
    if (const std::string problem = problem_with_walls(dataset_.walls(maze)); !problem.empty())
      throw InputError(whose(passages) + problem);
    if (const std::string problem =
            problem_with_path(dataset_.walls(maze), dataset_.solution(maze));
        !problem.empty())
      throw InputError(whose(solutions) + problem);
  }

  void read_minimal(const Fields& root, bool padded) {
    const Named passages = array(root, "maze_connection_lists", storage_[0]);
    const Named lengths = array(root, "maze_solution_lengths", storage_[1]);
    const Named solutions =
        array(root, padded ? "maze_solutions" : "maze_solutions_concat", storage_[2]);
    require_shape(passages, {-1, 2, dataset_.grid, dataset_.grid});
    const int64_t count = passages.shape[0];
    require_shape(lengths, {count});
    padded ? require_shape(solutions, {count, -1, 2}) : require_shape(solutions, {-1, 2});
    add_passages(passages);
    dataset_.cells.reserve(solutions.size() / 2);
    for (int64_t i = 0; i < count; ++i) {
      const auto whose = [&](const Named& array) {
        return fmt::format("{}: maze {}: ", array.name, i);
      };
      const int64_t first = padded ? i * solutions.shape[1] : std::ssize(dataset_.cells);
      const int64_t room = padded ? solutions.shape[1] : solutions.shape[0] - first;
      if (lengths[i] < 1 || lengths[i] > room)
        throw InputError(fmt::format("{}its solution has {} cells, and {} has room for 1 to {}",
                                     whose(lengths), lengths[i], solutions.name, room));
      add_solution(passages, solutions, first, lengths[i], whose);
    }
    if (padded) return;
    require_shape(solutions, {std::ssize(dataset_.cells), 2});
    if (root.find("maze_endpoints").empty()) return;
    const Named ends = array(root, "maze_endpoints", storage_[1]);
    require_shape(ends, {count, 2, 2});
    for (int64_t i = 0; i < count; ++i) {
      if (cell_at(ends, 2 * i) != dataset_.solution(i).front() ||
          cell_at(ends, 2 * i + 1) != dataset_.solution(i).back()) {
        throw InputError(
            fmt::format("{}: maze {}: these are not the ends of its solution", ends.name, i));
      }
    }
  }

  void read_mazes(Text text) {
    std::string name = kRootMember;
    const std::vector<Text> mazes = within(kRootMember + ": mazes", [&] {
      if (text.starts_with('{')) return lines_of(member(name = unquoted(fields(text).at("$ref"))));
      std::vector<Text> items;
      simdjson::ondemand::document document =
          parser_.iterate(text.data(), text.size(), text.size() + kPadding);
      for (simdjson::ondemand::value item : document.get_array()) items.push_back(item.raw_json());
      return items;
    });
    name = printable(name) + ": maze ";
    for (size_t i = 0; i < mazes.size(); ++i)
      within(name + std::to_string(i), [&] { read_maze(fields(mazes[i])); });
    dataset_.stored_meta = true;
  }

  void read_maze(const Fields& maze) {
    const Named passages = array(maze, "connection_list", storage_[0]);
    const Named solution = array(maze, "solution", storage_[1]);
    require_shape(passages, {2, dataset_.grid, dataset_.grid});
    require_shape(solution, {-1, 2});
    add_passages(passages);
    add_solution(passages, solution, 0, solution.shape[0],
                 [](const Named& array) { return array.name + ": "; });
    for (const auto& [key, index] :
         {std::pair("start_pos", size_t{0}), {"end_pos", solution.size() / 2 - 1}}) {
      if (maze.find(key).empty()) continue;
      const Named end = array(maze, key, storage_[2]);
      require_shape(end, {2});
      if (cell_at(end, 0) != cell_at(solution, index))
        throw InputError(fmt::format("{} is not that end of its solution", key));
    }
    note_unknown(maze, {"connection_list", "solution", "start_pos", "end_pos", "generation_meta"});
    const Text meta = maze.find("generation_meta");
    if (meta.empty()) return;
    if (!meta.starts_with('{')) throw InputError("generation_meta is not an object");
    const auto [known, is_new] = meta_numbers_.try_emplace(meta);
    if (is_new)
      known->second =
          dataset_.meta.add(within("generation_meta", [&] { return self_contained(meta); }));
    dataset_.meta_numbers.back() = known->second;
  }

  void note_unknown(const Fields& object, std::initializer_list<Text> known) {
    for (const auto& [key, value] : object.all) {
      if (std::ranges::count(known, key) == 0 && key != kTag && key != kOldTag &&
          unknown_.size() < 20)
        unknown_.emplace(key);
    }
  }

  const Members& members_;
  Dataset dataset_;
  simdjson::ondemand::parser parser_;
  simdjson::dom::parser validator_;
  std::deque<std::string> padded_;
  std::array<std::string, 3> storage_;
  std::unordered_map<Text, uint32_t> meta_numbers_;
  std::set<std::string> unknown_;
  double fetched_ = 0;
  bool old_tag_ = false;
};

}  // namespace

Dataset deserialize(const Members& members) {
  if (members.contains(kRootMember) && !members.contains(kMetaMember))
    throw InputError("the member " + kMetaMember + " is missing");
  return Reader(members).read();
}

Dataset read(const Path& path) {
  const std::string bytes = read_file(path, static_cast<uint64_t>(kMostBytes));
  return within(path.string(), [&] { return deserialize(unzip(bytes)); });
}

}  // namespace muzero::maze
