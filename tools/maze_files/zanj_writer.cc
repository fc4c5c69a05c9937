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
/// An array or a list of mazes with at least this many items goes into a member of its own.
constexpr size_t kMinExternalItems = 256;
/// The form "auto" is minimal from this many mazes on.
constexpr size_t kMinMazesForMinimal = 100;
/// Stands in for a maze's index when an array belongs to the whole dataset.
constexpr int64_t kWholeDataset = -1;

void require_choice(const char* what, const std::string& value,
                    const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) == 0)
    throw InputError(
        fmt::format("there is no {} '{}'; {}", what, value, suggestion(value, choices)));
}

/// Encodes a dataset as the members of a .zanj.
class Writer {
 public:
  Writer(const Dataset& dataset, std::string arrays)
      : dataset_(dataset), array_encoding_(std::move(arrays)) {}

  /// `collected` is JSON.
  Members write(const std::string& form, const std::string& config, const std::string& collected) {
    const Json name = Json::parse(config).value(
        "fname", Json(fmt::format("mazes-g{}-n{}", dataset_.grid, dataset_.size())));
    std::string root = fmt::format(
        R"({{"{}":"MazeDataset{}","cfg":{},"fname":{},"generation_metadata_collected":{})",
        kFormatKey, form == "full" ? "" : ":" + form, config, name.dump(), collected);
    if (form == "full") {
      write_full(root);
    } else {
      write_minimal(form == "minimal", root);
    }
    root += '}';
    members_[kRootMember] = std::move(root);
    members_[kMetaMember] = fmt::format(R"({{"externals_info":{{{}}}}})", join(externals_, ","));
    return std::move(members_);
  }

 private:
  /// Cells as an array of `type`, which is valid until the next call.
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

  const char* encoding_tag(bool external, bool lists) const {
    if (external) return "external";
    if (lists) return "array_list_meta";
    return array_encoding_ == "b64" ? "array_b64_meta" : "array_hex_meta";
  }

  /// Appends an array to `text` as a JSON field. `maze` is a maze's index, or kWholeDataset.
  void write_array(const char* key, const Array& array, int64_t maze, std::string& text) {
    // Nested lists cannot show the shape of an empty array.
    const bool external =
        array_encoding_ == "external" || array.size() == 0 ||
        (array_encoding_ == "auto" && maze == kWholeDataset && array.size() >= kMinExternalItems);
    const bool lists = array_encoding_ == "auto" || array_encoding_ == "list";
    text.append(",\"")
        .append(key)
        .append("\":{\"")
        .append(kFormatKey)
        .append("\":\"numpy.ndarray:");
    text.append(encoding_tag(external, lists));
    text.append(R"(","dtype":")")
        .append(array.type->name)
        .append(R"(","shape":)")
        .append(array.shape_text());
    if (external) {
      std::string member = fmt::format("{}.npy", key);
      std::string path = json_string(key);
      if (maze != kWholeDataset) {
        member = fmt::format("mazes/{}/{}", maze, member);
        path = fmt::format(R"("mazes",{},{})", maze, path);
      }
      add_external(member, "npy", path, to_npy(array));
      text.append(R"(,"$ref":)").append(json_string(member));
    } else if (lists) {
      encode_lists(array, text.append(R"(,"data":)"));
    } else {
      text.append(R"(,"data":")");
      if (array_encoding_ == "b64") {
        encode_base64(array.bytes, text);
      } else {
        encode_hex(array.bytes, text);
      }
      text += '"';
    }
    text += '}';
  }

  void write_full(std::string& root) {
    const ElementType& booleans = ElementType::named("bool");
    const ElementType& int64s = ElementType::named("int64");
    const bool as_json_lines =
        dataset_.size() >= kMinExternalItems && array_encoding_ != "external";
    std::string text;
    for (int64_t i = 0; i < std::ssize(dataset_); ++i) {
      // Estimate the total size from the first 16 mazes, with a third to spare.
      if (i == 16) text.reserve(text.size() / 12 * dataset_.size());
      const Walls walls = dataset_.walls(i);
      const std::span<const Cell> path = dataset_.solution(i);
      text.append(i == 0 || as_json_lines ? "{\"" : ",{\"")
          .append(kFormatKey)
          .append("\":\"SolvedMaze(SerializableDataclass)\"");
      write_array("connection_list",
                  {&booleans,
                   {2, walls.grid, walls.grid},
                   bytes_of(std::span(walls.passages, walls.size()))},
                  i, text);
      write_array("solution", coordinates(path, int64s, {std::ssize(path), 2}), i, text);
      write_array("start_pos", coordinates(path.first(1), int64s, {2}), i, text);
      write_array("end_pos", coordinates(path.last(1), int64s, {2}), i, text);
      const uint32_t meta = dataset_.metadata_indices[i];
      text.append(R"(,"generation_meta":)")
          .append(meta == MetadataTable::kNone ? std::string_view("null") : dataset_.metadata[meta])
          .append(as_json_lines ? "}\n" : "}");
    }
    if (as_json_lines) {
      root += fmt::format(R"(,"mazes":{{"{}":"list:external","$ref":"mazes.jsonl","len":{}}})",
                          kFormatKey, dataset_.size());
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
                kWholeDataset, root);
    write_array("maze_solution_lengths", {&ElementType::named("int32"), {count}, bytes_of(lengths)},
                kWholeDataset, root);
    // Each row holds a padded solution, or else only a solution's two endpoints.
    int64_t row_length = 2;
    if (padded) row_length = count > 0 ? std::ranges::max(lengths) : 0;
    if (static_cast<double>(count * row_length * 2 * type.width) > kMaxDatasetBytes)
      throw InputError(
          fmt::format("padded, the solutions pass the limit of {}: use the form minimal_soln_cat",
                      readable_bytes(kMaxDatasetBytes)));
    std::vector<Cell> cells(count * row_length);
    for (int64_t i = 0; i < count; ++i) {
      const std::span<const Cell> path = dataset_.solution(i);
      const std::array ends{path.front(), path.back()};
      std::ranges::copy(padded ? path : ends, &cells[i * row_length]);
    }
    write_array(padded ? "maze_solutions" : "maze_endpoints",
                coordinates(cells, type, {count, row_length, 2}), kWholeDataset, root);
    if (!padded)
      write_array(
          "maze_solutions_concat",
          coordinates(dataset_.solution_cells, type, {std::ssize(dataset_.solution_cells), 2}),
          kWholeDataset, root);
  }

  const Dataset& dataset_;
  std::string array_encoding_;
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
                  std::vector<std::string>& warnings) {
  require_choice("form", options.form, {"auto", "full", "minimal", "minimal_soln_cat"});
  require_choice("array encoding", options.arrays, {"auto", "list", "b64", "hex", "external"});
  const bool has_file_metadata = dataset.metadata_from_file && dataset.metadata.size() > 0;
  std::string form = options.form;
  if (form == "auto")
    form = dataset.size() < kMinMazesForMinimal || has_file_metadata ? "full" : "minimal";
  warnings = dataset.read_warnings;
  std::string config = dataset.config;
  std::string collected = dataset.collected_metadata;
  if (form != "full" && dataset.metadata.size() > 0 && (collected == "null" || collected == "{}")) {
    collected = metadata_histograms(dataset);
    config = with_filter(config, "collect_generation_meta", "{}");
  }
  if (form != "full" && has_file_metadata)
    warnings.push_back(fmt::format(
        "the {} form has no place for each maze's generation_meta, so only counts of it "
        "are kept; the full form keeps it all",
        form));
  // If this is null and there is no metadata to collect, maze-dataset cannot save it again.
  if (collected == "null" && (form != "full" || dataset.metadata.size() == 0)) collected = "{}";
  Members members = Writer(dataset, options.arrays).write(form, config, collected);
  double total = 0;
  for (auto& [name, bytes] : members) {
    if (options.old_tag && !name.ends_with(".npy"))
      bytes = with_key_renamed(std::move(bytes), kFormatKey, kOldFormatKey);
    total += static_cast<double>(bytes.size());
  }
  if (total > kMaxDatasetBytes)
    throw InputError(
        fmt::format("in the {} form it passes the limit of {}, and could not be read again: use "
                    "minimal_soln_cat",
                    form, readable_bytes(kMaxDatasetBytes)));
  return members;
}

std::vector<std::string> save(const Dataset& dataset, const Path& path,
                              const SaveOptions& options) {
  std::vector<std::string> warnings;
  write_atomically(path, zip(serialize(dataset, options, warnings)));
  return warnings;
}

}  // namespace muzero::maze
