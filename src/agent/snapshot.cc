#include "agent/snapshot.h"

#include <nlohmann/json.hpp>

#include "agent/kept_weights.h"
#include "core/text.h"
#include "model/safetensors.h"

namespace muzero {
namespace {

using Json = nlohmann::json;
constexpr const char* kFormatKey = "muzero_format";
constexpr const char* kFormat = "1";
constexpr const char* kChecksumKey = "weights_sha256";

const char* type_name(DataType type) { return type == DataType::uint8 ? "uint8" : "float32"; }

Json to_json(const Spaces& spaces) {
  Json tensors = Json::array();
  for (const TensorSpec& tensor : spaces.observation) {
    tensors.push_back({{"name", tensor.name},
                       {"type", type_name(tensor.type)},
                       {"shape", tensor.shape},
                       {"scale", tensor.scale}});
  }
  return {{"observation", tensors},    {"actions", spaces.actions},
          {"players", spaces.players}, {"alternating", spaces.alternating},
          {"notes", spaces.notes},     {"low", spaces.low},
          {"high", spaces.high},       {"chance_outcomes", spaces.chance_outcomes},
          {"factors", spaces.factors}};
}

Spaces spaces_from(const Json& json) {
  Spaces spaces{{},
                json.at("actions"),
                json.at("players"),
                json.at("alternating"),
                json.at("notes"),
                json.at("low"),
                json.at("high"),
                json.at("chance_outcomes")};
  spaces.factors = json.value("factors", spaces.factors);
  for (const Json& tensor : json.at("observation")) {
    const DataType type = tensor.at("type") == "uint8" ? DataType::uint8 : DataType::float32;
    spaces.observation.push_back({tensor.at("name"), type, tensor.at("shape"), tensor.at("scale")});
  }
  check_spaces(spaces);
  return spaces;
}

}  // namespace

std::string snapshot_bytes(const Snapshot& snapshot) {
  const Metadata metadata{{kFormatKey, kFormat},
                          {"settings", to_toml(snapshot.settings)},
                          {"spaces", to_json(snapshot.spaces).dump()},
                          {"env_steps", fmt::to_string(snapshot.env_steps)},
                          {"updates", fmt::to_string(snapshot.updates)},
                          {"masked", snapshot.masked ? "true" : "false"},
                          {kChecksumKey, snapshot.weights.sha256()}};
  return to_safetensors(snapshot.spec().layout, snapshot.weights, metadata);
}

void save_snapshot(const Snapshot& snapshot, const Path& path) {
  write_atomically(path, snapshot_bytes(snapshot));
}

Snapshot load_snapshot(const Path& path, const std::string& which) {
  if (!std::filesystem::exists(path))
    throw InputError("there is no run or weights file " + path.string());
  const Path file = weights_file(path, which);
  return parse_snapshot(read_file(file), file);
}

Snapshot parse_snapshot(std::string bytes, const Path& file) {
  const SafetensorsFile stored(std::move(bytes), file);
  Metadata metadata = stored.metadata();
  if (!metadata.contains(kFormatKey))
    throw InputError(file.string() + " was not written by muzero");
  if (metadata[kFormatKey] != kFormat)
    throw InputError(file.string() + " was written by a later muzero: upgrade to read it");
  Snapshot snapshot{parse_settings(metadata["settings"], file.string())};
  try {
    snapshot.spaces = spaces_from(Json::parse(metadata["spaces"]));
    snapshot.env_steps = Json::parse(metadata["env_steps"]);
    snapshot.updates = Json::parse(metadata["updates"]);
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("cannot use {}: its description is damaged: {}", file.string(), error.what()));
  }
  snapshot.masked = metadata["masked"] == "true";
  snapshot.weights = stored.weights(snapshot.spec().layout);
  if (metadata.contains(kChecksumKey) && metadata[kChecksumKey] != snapshot.weights.sha256()) {
    throw InputError(fmt::format(
        "cannot use {}: it fails its checksum. Resuming the run writes latest.safetensors again; "
        "if you changed the weights yourself, drop {} from the metadata",
        file.string(), kChecksumKey));
  }
  return snapshot;
}

Spaces with_flat_stacks(Spaces spaces) {
  for (TensorSpec& tensor : spaces.observation) {
    if (tensor.shape.size() == 4) tensor.shape = {static_cast<int>(tensor.values())};
  }
  return spaces;
}

std::string spaces_text(const Spaces& spaces) {
  std::vector<std::string> parts;
  for (const TensorSpec& tensor : spaces.observation) {
    parts.push_back(
        fmt::format("{} {}{}", tensor.name, type_name(tensor.type), Json(tensor.shape).dump()));
  }
  std::vector<std::string> actions;
  if (!spaces.low.empty())
    actions = {
        fmt::format("actions from {} to {}", Json(spaces.low).dump(), Json(spaces.high).dump())};
  if (!spaces.factors.empty()) actions.push_back("action factors " + Json(spaces.factors).dump());
  if (actions.empty()) actions = {fmt::format("{} actions", spaces.actions)};
  return fmt::format("{}; {}; {} {}", join(parts), join(actions), spaces.players,
                     spaces.players == 1 ? "player" : "players");
}

void require_same_tensors(const WeightLayout& wanted, const WeightLayout& trained,
                          const std::string& agent) {
  const auto shape_in = [](const WeightLayout& layout, const std::string& name) {
    const auto found = std::ranges::find(layout.tensors, name, &TensorInfo::name);
    return found == layout.tensors.end() ? "absent" : Json(found->shape).dump();
  };
  for (const WeightLayout* layout : {&wanted, &trained}) {
    for (const TensorInfo& tensor : layout->tensors) {
      if (shape_in(trained, tensor.name) == shape_in(wanted, tensor.name)) continue;
      throw InputError(fmt::format("the tensor {} is {} in {}, and {} in this run's network",
                                   tensor.name, shape_in(trained, tensor.name), agent,
                                   shape_in(wanted, tensor.name)));
    }
  }
}

void require_same_network(const Settings& wanted, const Settings& trained,
                          const std::string& agent) {
  const std::vector<std::string> changed = network_differences(wanted, trained);
  if (!changed.empty())
    throw InputError(fmt::format("{} was trained with another {}", agent, join(changed)));
}

void require_same_spaces(const Spaces& trained, const Spaces& offered, const std::string& agent) {
  // Whether turns alternate only shapes the model, and not what the agent sees or does.
  if (with_flat_stacks(trained).observation == with_flat_stacks(offered).observation &&
      trained.actions == offered.actions && trained.players == offered.players &&
      trained.low == offered.low && trained.high == offered.high &&
      trained.factors == offered.factors)
    return;
  throw InputError(fmt::format("{} was trained on ({}), and this environment has ({})", agent,
                               spaces_text(trained), spaces_text(offered)));
}

}  // namespace muzero
