#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/codec.h"
#include "core/text.h"
#include "maze/config.h"
#include "maze_files/arrays.h"
#include "maze_files/filters.h"
#include "maze_files/zanj.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;
constexpr size_t kFewestExternal = 256;
constexpr size_t kFewestMinimal = 100;

void require_choice(const char* what, const std::string& value,
                    const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) == 0)
    throw InputError(
        fmt::format("there is no {} '{}'; {}", what, value, suggestion(value, choices)));
}

class Writer {
 public:
  Writer(const Dataset& dataset, std::string arrays)
      : dataset_(dataset), arrays_(std::move(arrays)) {}

  /// `collected` is JSON.
  Members write(const std::string& form, const std::string& config, const std::string& collected) {
    const Json name = Json::parse(config).value(
        "fname", Json(fmt::format("mazes-g{}-n{}", dataset_.grid, dataset_.size())));
    std::string root = fmt::format(
        "{{\"{}\":\"MazeDataset{}\",\"cfg\":{},\"fname\":{},\"generation_metadata_collected\":{}",
        kTag, form == "full" ? "" : ":" + form, config, name.dump(), collected);
    form == "full" ? write_mazes(root) : write_minimal(form == "minimal", root);
    members_[kRootMember] = std::move(root += '}');
    members_[kMetaMember] = R"({"externals_info":{)" + join(externals_, ",") + "}}";
    return std::move(members_);
  }

 private:
  /// As wide as `type` says.
  Array coordinates(std::span<const Cell> cells, const ElementType& type,
                    std::vector<int64_t> shape) {
    scratch_.assign(2 * cells.size() * type.width, 0);
    char* out = scratch_.data();
    for (const Cell cell : cells) {
      for (const int16_t value : {cell.row, cell.column}) {
        out[0] = static_cast<char>(value);
        if (type.width > 1) out[1] = static_cast<char>(value >> 8);
        out += type.width;
      }
    }
    return {&type, std::move(shape), scratch_};
  }

  void add_external(const std::string& member, const char* kind, const std::string& path,
                    std::string bytes) {
    members_[member] = std::move(bytes);
    externals_.push_back(
        fmt::format(R"({}:{{"item_type":"{}","path":[{}]}})", json_string(member), kind, path));
  }

  /// `maze` is negative for an array of the root's.
  void write_array(const char* key, const Array& array, int64_t maze, std::string& text) {
    // Nested lists cannot show the shape of an empty array.
    const bool external = arrays_ == "external" || array.size() == 0 ||
                          (arrays_ == "auto" && maze < 0 && array.size() >= kFewestExternal);
    const bool lists = arrays_ == "auto" || arrays_ == "list";
    text.append(",\"").append(key).append("\":{\"").append(kTag).append("\":\"numpy.ndarray:");
    text.append(external           ? "external"
                : lists            ? "array_list_meta"
                : arrays_ == "b64" ? "array_b64_meta"
                                   : "array_hex_meta");
    text.append(R"(","dtype":")")
        .append(array.type->name)
        .append(R"(","shape":)")
        .append(array.shape_text());
    if (external) {
      const std::string member =
          fmt::format("{}{}.npy", maze < 0 ? "" : fmt::format("mazes/{}/", maze), key);
      add_external(member, "npy",
                   fmt::format("{}{}", maze < 0 ? "" : fmt::format(R"("mazes",{},)", maze),
                               json_string(key)),
                   to_npy(array));
      text.append(R"(,"$ref":)").append(json_string(member));
    } else if (lists) {
      encode_lists(array, text.append(R"(,"data":)"));
    } else {
      (arrays_ == "b64" ? encode_base64 : encode_hex)(array.bytes, text.append(R"(,"data":")"));
      text += '"';
    }
    text += '}';
  }

  void write_mazes(std::string& root) {
    const ElementType& booleans = ElementType::named("bool");
    const ElementType& wide = ElementType::named("int64");
    const bool apart = dataset_.size() >= kFewestExternal && arrays_ != "external";
    std::string text;
    for (int64_t i = 0; i < std::ssize(dataset_); ++i) {
      if (i == 16) text.reserve(text.size() / 12 * dataset_.size());
      const Walls walls = dataset_.walls(i);
      const std::span<const Cell> path = dataset_.solution(i);
      text.append(i == 0 || apart ? "{\"" : ",{\"")
          .append(kTag)
          .append("\":\"SolvedMaze(SerializableDataclass)\"");
      write_array("connection_list",
                  {&booleans,
                   {2, walls.grid, walls.grid},
                   bytes_of(std::span(walls.passages, walls.size()))},
                  i, text);
      write_array("solution", coordinates(path, wide, {std::ssize(path), 2}), i, text);
      write_array("start_pos", coordinates(path.first(1), wide, {2}), i, text);
      write_array("end_pos", coordinates(path.last(1), wide, {2}), i, text);
      const uint32_t meta = dataset_.meta_numbers[i];
      text.append(R"(,"generation_meta":)")
          .append(meta == MetaTexts::kNone ? std::string_view("null") : dataset_.meta[meta])
          .append(apart ? "}\n" : "}");
    }
    if (apart) {
      root += fmt::format(R"(,"mazes":{{"{}":"list:external","$ref":"mazes.jsonl","len":{}}})",
                          kTag, dataset_.size());
      add_external("mazes.jsonl", "jsonl", "\"mazes\"", std::move(text));
    } else {
      root.append(R"(,"mazes":[)").append(text).append("]");
    }
  }

  void write_minimal(bool padded, std::string& root) {
    const int64_t count = std::ssize(dataset_);
    const int grid = dataset_.grid;
    // maze-dataset doubles coordinates to draw them, which overflows a byte past 64.
    const ElementType& type = ElementType::named(grid > 64 ? "int16" : "int8");
    std::vector<int32_t> lengths(count);
    for (int64_t i = 0; i < count; ++i)
      lengths[i] = static_cast<int32_t>(dataset_.solution(i).size());
    write_array("maze_connection_lists",
                {&ElementType::named("bool"), {count, 2, grid, grid}, bytes_of(dataset_.passages)},
                -1, root);
    write_array("maze_solution_lengths", {&ElementType::named("int32"), {count}, bytes_of(lengths)},
                -1, root);
    const int64_t each = !padded ? 2 : count > 0 ? std::ranges::max(lengths) : 0;
    if (static_cast<double>(count * each * 2 * type.width) > kMostBytes)
      throw InputError("padded, the solutions pass the limit of " + readable_bytes(kMostBytes) +
                       ": use the form minimal_soln_cat");
    std::vector<Cell> cells(count * each);
    for (int64_t i = 0; i < count; ++i) {
      const std::span<const Cell> path = dataset_.solution(i);
      const std::array ends{path.front(), path.back()};
      std::ranges::copy(padded ? path : ends, &cells[i * each]);
    }
    write_array(padded ? "maze_solutions" : "maze_endpoints",
                coordinates(cells, type, {count, each, 2}), -1, root);
    if (!padded)
      write_array("maze_solutions_concat",
                  coordinates(dataset_.cells, type, {std::ssize(dataset_.cells), 2}), -1, root);
  }

  const Dataset& dataset_;
  std::string arrays_;
  Members members_;
  std::vector<std::string> externals_;
  std::string scratch_;
};

}  // namespace

std::string with_key_renamed(std::string text, const std::string& from, const std::string& to) {
  const std::string key = '"' + from + "\":";
  std::string renamed;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(key, done)) != std::string::npos; done = at + key.size())
    renamed.append(text, done, at - done).append('"' + to + "\":");
  if (done > 0) text = renamed.append(text, done);
  return text;
}

Members serialize(const Dataset& dataset, const SaveOptions& options,
                  std::vector<std::string>& notices) {
  require_choice("form", options.form, {"auto", "full", "minimal", "minimal_soln_cat"});
  require_choice("array encoding", options.arrays, {"auto", "list", "b64", "hex", "external"});
  const bool loses_meta = dataset.stored_meta && dataset.meta.size() > 0;
  const std::string form = options.form != "auto"                          ? options.form
                           : dataset.size() < kFewestMinimal || loses_meta ? "full"
                                                                           : "minimal";
  notices = dataset.losses;
  std::string config = dataset.config;
  std::string collected = dataset.collected;
  if (form != "full" && dataset.meta.size() > 0 && (collected == "null" || collected == "{}")) {
    collected = histograms_of_meta(dataset);
    config = with_filter(config, "collect_generation_meta", "{}");
  }
  if (form != "full" && loses_meta)
    notices.push_back("the " + form +
                      " form has no place for each maze's generation_meta, so only counts of it "
                      "are kept; the full form keeps it all");
  // With a null there and nothing to collect, maze-dataset could not save it again.
  if (collected == "null" && (form != "full" || dataset.meta.size() == 0)) collected = "{}";
  Members members = Writer(dataset, options.arrays).write(form, config, collected);
  double total = 0;
  for (auto& [name, bytes] : members) {
    if (options.old_tag && !name.ends_with(".npy"))
      bytes = with_key_renamed(std::move(bytes), kTag, kOldTag);
    total += static_cast<double>(bytes.size());
  }
  if (total > kMostBytes)
    throw InputError(
        fmt::format("in the {} form it passes the limit of {}, and could not be read again: use "
                    "minimal_soln_cat",
                    form, readable_bytes(kMostBytes)));
  return members;
}

std::vector<std::string> save(const Dataset& dataset, const Path& path,
                              const SaveOptions& options) {
  std::vector<std::string> notices;
  write_atomically(path, zip(serialize(dataset, options, notices)));
  return notices;
}

}  // namespace muzero::maze
