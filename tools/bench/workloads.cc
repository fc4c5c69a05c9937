#include "bench/workloads.h"

#include "config/presets.h"

namespace muzero {
namespace {

std::string_view built_in(std::string_view name) {
  static const std::vector<Preset> all{
#include "workloads.inc"
  };
  return find_preset(name, all)->text;
}

}  // namespace

Workload load_workload(const std::string& name, bool for_learner) {
  if (name == "mlp") {
    return {parse_settings(built_in(for_learner ? "mlp-learner" : "mlp"), name),
            Spaces{{{"observation", DataType::float32, {4}}}, for_learner ? 2 : 4}};
  }
  if (name == "notebook") {
    // The libraries in bench/peers implement the notebook's original update, which is that of the
    // preset's first edition.
    return {load_settings("breakout-notebook", {}, PresetEdition::first),
            Spaces{{{"observation", DataType::uint8, {80, 80, 1}, 1.0F / 255}}, 4}};
  }
  if (name == "efficientzero") {
    return {load_settings("atari-100k"),
            Spaces{{{"observation", DataType::uint8, {96, 96, 3}, 1.0F / 255}}, 4}};
  }
  return {load_settings(name), std::nullopt};
}

std::optional<GraphFile> load_graph_file(const std::string& name) {
  if (name == "yolov2") return parse_graph_file(built_in(name), name);
  if (find_preset(name) != nullptr || !std::filesystem::is_regular_file(name)) return std::nullopt;
  return parse_graph_file(read_text_file(name, kLargestSettingsFile), name);
}

}  // namespace muzero
