#include "run/checkpoints.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/bytes.h"
#include "core/caller.h"
#include "core/codec.h"
#include "core/columns.h"
#include "core/text.h"
#include "muzero/error.h"
#include "run/format_1.h"

namespace muzero {
namespace {

using Json = nlohmann::json;
constexpr int kFormat = 2;
constexpr size_t kGenerationsKept = 2;
constexpr const char* kManifest = "manifest.json";
constexpr const char* kManifestCopy = "manifest-copy.json";
constexpr const char* kState = "state-";
constexpr const char* kChunk = "replay-";

std::string init_from_hint() {
  return fmt::format(". {} starts a new run from this one's weights", kInitFromOption);
}

}  // namespace

Checkpoints::Checkpoints(Path folder, int players)
    : folder_(std::move(folder)), players_(players) {}

bool Checkpoints::exist_in(const Path& folder) {
  // Other programs keep a checkpoints/manifest.json too.
  return std::ranges::any_of(std::array{kManifest, kManifestCopy}, [&](const char* name) {
    return std::filesystem::is_regular_file(folder / name) &&
           read_file(folder / name).find("state_sha256") != std::string::npos;
  });
}

Path Checkpoints::file_of(const char* kind, int64_t number) const {
  return folder_ / fmt::format("{}{}.bin", kind, number);
}

void Checkpoints::add_chunk(int64_t id, std::string_view bytes) {
  std::filesystem::create_directories(folder_);
  write_atomically(file_of(kChunk, id), bytes);
  chunk_sha256s_[id] = sha256({bytes});
  next_number_ = std::max(next_number_, id + 1);
}

std::string Checkpoints::chunk(int64_t id) const {
  std::string bytes = read_file(file_of(kChunk, id));
  if (id >= format_2_from_) return bytes;
  const std::vector<Episode> episodes = format_1::read_chunk(bytes, players_);
  std::vector<const Episode*> rows;
  for (const Episode& episode : episodes) rows.push_back(&episode);
  return chunk_bytes(rows);
}

void Checkpoints::save(const RunState& state) {
  const std::string bytes = to_columns(state);
  std::filesystem::create_directories(folder_);
  Generation latest{next_number_++, sha256({bytes})};
  write_atomically(file_of(kState, latest.state), bytes);
  for (const StoredReplay& replay : state.replays) {
    for (const int64_t id : replay.chunks) latest.chunk_sha256s[id] = chunk_sha256s_.at(id);
  }
  chunk_sha256s_ = latest.chunk_sha256s;
  generations_.insert(generations_.begin(), latest);
  generations_.resize(std::min(generations_.size(), kGenerationsKept));
  write_manifest();
  remove_unused_files();
}

std::optional<RunState> Checkpoints::load(const Notify& notify) {
  // A run that was killed before its first manifest was written has no checkpoint. Any later run
  // has at least one of these files.
  if (!std::filesystem::exists(folder_ / kManifest) &&
      !std::filesystem::exists(folder_ / kManifestCopy) &&
      !std::filesystem::exists(folder_.parent_path() / "latest.safetensors"))
    return std::nullopt;
  read_either_manifest(notify);
  std::vector<std::string> damages;
  for (; !generations_.empty(); generations_.erase(generations_.begin())) {
    const Generation& generation = generations_[0];
    if (const std::string damage = find_damage(generation); !damage.empty()) {
      damages.push_back(damage);
      continue;
    }
    if (!damages.empty()) notify(damages[0] + "; resuming from the checkpoint before");
    chunk_sha256s_ = generation.chunk_sha256s;
    const std::string bytes = read_file(file_of(kState, generation.state));
    if (generation.state < format_2_from_) return format_1::read_state(bytes, players_);
    return from_columns<RunState>(bytes);
  }
  throw Error("no checkpoint is whole: " + join(damages, "; ") + init_from_hint());
}

std::string Checkpoints::find_damage(const Generation& generation) const {
  std::map<Path, std::string> files{{file_of(kState, generation.state), generation.state_sha256}};
  for (const auto& [chunk, checksum] : generation.chunk_sha256s)
    files[file_of(kChunk, chunk)] = checksum;
  for (const auto& [file, checksum] : files) {
    if (!std::filesystem::exists(file)) return file.string() + " is missing";
    if (sha256({read_file(file)}) != checksum) return file.string() + " fails its checksum";
  }
  return "";
}

void Checkpoints::read_either_manifest(const Notify& notify) {
  try {
    read_manifest(folder_ / kManifest);
  } catch (const Error& error) {
    try {
      read_manifest(folder_ / kManifestCopy);
    } catch (const Error&) {
      throw InputError(fmt::format("cannot resume: {}{}", error.what(), init_from_hint()));
    }
    notify(fmt::format("{}; using its copy", error.what()));
  }
}

void Checkpoints::read_manifest(const Path& path) {
  if (!std::filesystem::exists(path)) throw Error(path.string() + " is missing");
  generations_.clear();
  try {
    const Json manifest = Json::parse(read_file(path));
    const Json& format = manifest.at("format");
    if (format != 1 && format != kFormat)
      throw InputError(path.string() + " was written by a later muzero: upgrade to read it");
    for (const Json& entry : manifest.at("generations")) {
      generations_.push_back(
          {entry.at("state"), entry.at("state_sha256"), entry.at("replay_sha256")});
      require_stored(is_count(generations_.back().state), "the manifest");
      next_number_ = std::max(next_number_, generations_.back().state + 1);
    }
    format_2_from_ = format == 1 ? next_number_ : manifest.at("format_2_from").get<int64_t>();
  } catch (const Json::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
}

void Checkpoints::write_manifest() const {
  Json generations = Json::array();
  for (const Generation& generation : generations_) {
    generations.push_back({{"state", generation.state},
                           {"state_sha256", generation.state_sha256},
                           {"replay_sha256", generation.chunk_sha256s}});
  }
  const std::string text =
      Json{{"format", kFormat}, {"format_2_from", format_2_from_}, {"generations", generations}}
          .dump(1);
  for (const char* name : {kManifest, kManifestCopy}) write_atomically(folder_ / name, text);
}

void Checkpoints::remove_unused_files() const {
  std::set<Path> used;
  for (const Generation& generation : generations_) {
    used.insert(file_of(kState, generation.state));
    for (const auto& [chunk, checksum] : generation.chunk_sha256s)
      used.insert(file_of(kChunk, chunk));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename().string();
    const bool ours = name.starts_with(kState) || name.starts_with(kChunk);
    if (ours && !used.contains(entry.path())) std::filesystem::remove(entry.path());
  }
}

}  // namespace muzero
