#include "targets.h"

#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "agent/snapshot.h"
#include "config/presets.h"
#include "core/columns.h"
#include "core/text.h"
#include "maze_files/zanj.h"
#include "profile/compare.h"
#include "profile/explain.h"
#include "profile/export.h"
#include "profile/read.h"
#include "run/format_1.h"
#include "run/rounds.h"

namespace muzero {
namespace {

using Inputs = std::vector<std::string>;

const Path& scratch() {
  static const struct Folder {
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() { std::filesystem::remove_all(path); }
    Path path = std::filesystem::temp_directory_path() / fmt::format("muzero-fuzz-{}", getpid());
  } folder;
  return folder.path;
}

Path as_file(const std::string& name, std::string_view bytes) {
  std::filesystem::remove(scratch() / name);
  std::ofstream(scratch() / name, std::ios::binary) << bytes;
  return scratch() / name;
}

Inputs data_files(const char* folder) {
  std::set<Path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(Path(MUZERO_SOURCE_DIR) / "tests/data" / folder)) {
    if (entry.path().filename() != "expected.json") paths.insert(entry.path());
  }
  Inputs files;
  for (const Path& path : paths) files.push_back(read_file(path).substr(0, 16'384));
  return files;
}

void read_profile(std::string_view bytes) {
  const auto open = [bytes]() -> profile::Source {
    return [rest = bytes](char* to, size_t size) mutable {
      size = rest.copy(to, size);
      rest.remove_prefix(size);
      return size;
    };
  };
  const profile::ReadResult reading = profile::read_profiles(open, "input");
  for (const profile::Profile& each : reading.profiles) {
    profile::explain(each);
    profile::match_rows(reading.profiles[0], each);
  }
  profile::to_page(reading.profiles);
}

/// Few mutations of a zip pass its checksums, so an input may also hold unzipped members, each
/// after this marker.
constexpr std::string_view kMember = "\n#member ";

void read_zanj(std::string_view bytes) {
  maze::Members members = bytes.starts_with(kMember) ? maze::Members() : maze::unzip(bytes);
  while (bytes.starts_with(kMember)) {
    const std::string_view member = bytes.substr(0, bytes.find(kMember, 1));
    const size_t name_end = std::min(member.find('\n', 1), member.size());
    std::string& content =
        members[std::string(member.substr(0, name_end)).erase(0, kMember.size())];
    content = member.substr(std::min(name_end + 1, member.size()));
    content.reserve(content.size() + maze::kPadding);
    bytes.remove_prefix(member.size());
  }
  Inputs notices;
  maze::serialize(maze::deserialize(members), {}, notices);
}

Inputs zanj_examples() {
  Inputs inputs = data_files("mazes");
  for (const std::string& file : data_files("mazes")) {
    std::string unzipped;
    for (const auto& [name, content] : maze::unzip(file))
      unzipped += fmt::format("{}{}\n{}", kMember, name, content);
    if (unzipped.size() < 65'536) inputs.push_back(unzipped);
  }
  return inputs;
}

void read_settings(std::string_view bytes) {
  const Settings settings =
      parse_settings(read_text_file(as_file("settings", bytes), kLargestSettingsFile), "input");
  std::string problem;
  try {
    problem = join(differences(settings, parse_settings(to_toml(settings), "the copy")));
  } catch (const Error& error) {
    problem = error.what();
  }
  if (!problem.empty()) throw std::logic_error("the settings do not read back: " + problem);
  const ModelSpec spec(settings.network, {{{"observation", DataType::uint8, {6, 7, 3}}}, 7}, 1);
}

Inputs settings_examples() {
  Inputs inputs{to_toml(load_settings("connect4"))};
  for (const Preset& preset : presets()) {
    if (preset.text.find("extends") == std::string::npos) inputs.emplace_back(preset.text);
  }
  return inputs;
}

/// Between them these store every kind of thing that a checkpoint can hold.
const std::vector<Settings>& tiny_runs() {
  static const std::vector<Settings> runs = [] {
    const std::vector<Inputs> kinds{
        {"env.name=tictactoe", "replay.priority_exponent=0.5", "reanalyse.share=0.3",
         "train.symmetries=true"},
        {"env.name=pendulum", "search.samples=2", "network.history=2", "actor.publish_updates=100"},
        {"env.name=2048", "network.chance=labels", "network.match_latents=true"},
        {"env.name=maze", "env.grid=2", "search.samples=2", "optimizer.name=sgd"}};
    std::vector<Settings> all;
    for (const Inputs& kind : kinds) {
      override_settings(
          all.emplace_back(),
          {"network.representation=[{type='dense',units=2}]",
           "network.dynamics=[{type='dense',units=2}]", "network.value_bins=3",
           "network.reward_bins=1", "search.simulations=2", "actor.games=2",
           "actor.moves_per_round=3", "env.max_steps=7", "train.threads=1", "train.batch_size=4",
           "train.td_steps=1", "train.unroll_steps=1", "train.warmup_steps=0",
           "train.updates_per_step=0.4", "replay.capacity=16"});
      override_settings(all.back(), kind);
    }
    return all;
  }();
  return runs;
}

struct TinyRun {
  const Settings& settings;
  EnvironmentSource source = open_environment(settings.env);
  ModelSpec spec{settings.network, source.spaces, settings.targets.discount};
  std::unique_ptr<Transport> transport = std::move(local_transports(1)[0]);
  RankRoles roles{*transport, settings.cluster, settings.actor.games, settings.train.batch_size};
  ThreadPool pool{1};
  Rounds rounds{settings,
                source,
                spec,
                roles,
                {initial_weights(spec.layout, 0)},
                pool,
                [](const std::string&) {}};
};

Inputs weights_examples() {
  Inputs inputs;
  for (const Settings& settings : tiny_runs()) {
    const TinyRun run{settings};
    save_snapshot({settings, run.source.spaces, run.rounds.weights()}, scratch() / "weights");
    inputs.push_back(read_file(scratch() / "weights"));
  }
  return inputs;
}

/// The input is a manifest, or else the number of a tiny run followed by its replay chunk and its
/// state, with no checksums.
void read_checkpoint(std::string_view bytes) {
  Checkpoints checkpoints(scratch(), 1);
  if (bytes.starts_with('{')) {
    as_file("manifest.json", bytes);
    checkpoints.load([](const std::string&) {});
    return;
  }
  ByteReader reader(bytes);
  TinyRun run{tiny_runs()[reader.next<uint8_t>() % tiny_runs().size()]};
  as_file("replay-1.bin", reader.next<std::string>());
  run.rounds.restore(from_columns<RunState>(bytes.substr(bytes.size() - reader.bytes_left())),
                     checkpoints);
  for (int round = 0; round < 3; ++round) run.rounds.play_and_learn();
}

/// The input is a state file if it starts with an extra 's', and otherwise a chunk.
void read_format_1(std::string_view bytes) {
  if (bytes.starts_with('s')) {
    format_1::read_state(bytes.substr(1), 2);
  } else {
    format_1::read_chunk(bytes, 2);
  }
}

Inputs format_1_examples() {
  Inputs inputs;
  for (const char* run : {"reanalyse", "sampled"}) {
    const Path folder = Path(MUZERO_SOURCE_DIR) / "tests/data/formats/1" / run / "checkpoints";
    inputs.push_back("s" + read_file(folder / "state-2.bin"));
    inputs.push_back(read_file(folder / "replay-1.bin"));
  }
  return inputs;
}

Inputs checkpoint_examples() {
  Inputs inputs;
  const Path folder = scratch() / "examples";
  for (uint8_t kind = 0; kind < tiny_runs().size(); ++kind) {
    TinyRun run{tiny_runs()[kind]};
    for (int round = 0; round < 4; ++round) run.rounds.play_and_learn();
    Checkpoints checkpoints(folder, run.source.spaces.players);
    const RunState state = run.rounds.save(checkpoints);
    checkpoints.save(state);
    ByteWriter input;
    input(kind, checkpoints.chunk(1));
    inputs.push_back(input.bytes() + to_columns(state));
  }
  std::filesystem::copy_file(folder / "state-2.bin", scratch() / "state-2.bin",
                             std::filesystem::copy_options::overwrite_existing);
  inputs.push_back(read_file(folder / "manifest.json"));
  return inputs;
}

}  // namespace

bool FuzzTarget::try_on(std::string_view bytes) const {
  try {
    read(bytes);
  } catch (const Error&) {
    return false;
  }
  return true;
}

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets{
      {"profiles", read_profile, [] { return data_files("profiles"); }},
      {"zanj", read_zanj, zanj_examples},
      {"safetensors", [](std::string_view bytes) { load_snapshot(as_file("weights", bytes)); },
       weights_examples},
      {"checkpoints", read_checkpoint, checkpoint_examples},
      {"format_1", read_format_1, format_1_examples},
      {"settings", read_settings, settings_examples}};
  return targets;
}

}  // namespace muzero
