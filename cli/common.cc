#include <charconv>
#include <cmath>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "agent/loaded_agent.h"
#include "cli/commands.h"
#include "cli/result_stream.h"
#include "config/presets.h"
#include "core/text.h"
#include "run/prepare.h"
#include "run/run_folder.h"

namespace muzero::cli {

std::vector<std::string> Common::overrides() const {
  std::vector<std::string> all = assignments;
  if (threads) all.push_back(fmt::format("train.threads={}", *threads));
  if (!device.empty()) all.push_back("train.device=" + device);
  return all;
}

void Common::apply_to(Settings& settings) const { override_settings(settings, overrides()); }

EnvironmentSource Common::open_stored(Settings& settings) const {
  if (!env.empty()) settings.env.name = env;
  if (env.empty()) require_no_code(settings.env.name);
  return open_environment(settings.env, python);
}

std::string env_flag_for(const std::string& environment) {
  const EnvironmentName name(environment);
  if (!name.runs_code) return "";
  // An object that Python gave has no name that the command could open.
  if (name.kind == EnvironmentName::Kind::python_object) return " --env py:FILE.py:FACTORY";
  return " --env " + shell_word(environment);
}

Recipe Common::recipe() const { return {target, env, overrides(), python}; }

std::pair<Snapshot, std::optional<EnvironmentSource>> Common::load_target() const {
  if (!names_weights(target)) {
    const auto [settings, source] = prepare(recipe(), [](const std::string&) {});
    return {{settings, source.spaces}, source};
  }
  if (RunFolder::holds_run(target) &&
      !std::filesystem::exists(Path(target) / "latest.safetensors")) {
    Settings settings = RunFolder::stored_settings(target);
    apply_to(settings);
    const EnvironmentSource source = open_stored(settings);
    return {{settings, source.spaces}, source};
  }
  Snapshot snapshot = load_snapshot(target);
  const Settings trained = snapshot.settings;
  apply_to(snapshot.settings);
  require_same_network(snapshot.settings, trained, target);
  return {snapshot, std::nullopt};
}

std::pair<Snapshot, EnvironmentSource> AgentArguments::open_agent() const {
  Snapshot snapshot = load_for_playing(target, weights);
  const Settings trained = snapshot.settings;
  Settings& settings = snapshot.settings;
  apply_to(settings);
  require_same_network(settings, trained, target);
  settings.search.simulations = simulations.value_or(settings.search.simulations);
  EnvironmentSource source = open_stored(settings);
  require_same_spaces(snapshot.spaces, source.spaces, target);
  return {std::move(snapshot), std::move(source)};
}

double parse_duration(const std::string& text, const char* flag) {
  char* unit = nullptr;
  const double amount = std::strtod(text.c_str(), &unit);
  const std::map<std::string, double> units{{"", 1},     {"ms", 1e-3}, {"s", 1},    {"m", 60},
                                            {"min", 60}, {"h", 3600},  {"d", 86400}};
  const auto found = units.find(unit + (*unit == ' ' ? 1 : 0));
  if (found == units.end() || !std::isfinite(amount) || amount <= 0) {
    throw InputError(
        fmt::format("{} takes a duration such as 100ms, 90s, 30m or 2h, and got '{}'", flag, text));
  }
  return amount * found->second;
}

std::vector<int64_t> parse_seeds(const std::string& text) {
  constexpr int64_t kMostSeeds = 1000;
  std::vector<int64_t> seeds;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at <= end; ++at) {
    uint32_t first = 0;
    std::from_chars_result read = std::from_chars(at, end, first);
    uint32_t last = first;
    if (read.ec == std::errc() && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
    at = read.ptr;
    if (read.ec != std::errc() || (at != end && *at != ',') || last < first ||
        std::ssize(seeds) + last - first >= kMostSeeds) {
      throw InputError(fmt::format("--seeds takes up to {} seeds, as in 1-5 or 1,3,7, and got '{}'",
                                   kMostSeeds, text));
    }
    for (int64_t seed = first; seed <= last; ++seed) {
      if (std::ranges::count(seeds, seed) == 0) seeds.push_back(seed);
    }
  }
  return seeds;
}

std::optional<int64_t> checked_env_steps(std::optional<double> steps) {
  if (!steps) return std::nullopt;
  if (*steps < 1 || *steps > 1e15 || *steps != std::floor(*steps))
    throw InputError("--env-steps takes a whole number from 1 to 1e15");
  return static_cast<int64_t>(*steps);
}

std::string shell_word(const std::string& text) {
  if (text.find_first_not_of(
          "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./") ==
      std::string::npos)
    return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

void require_opponent(const std::string& name) {
  if (name == kSelfOpponent || scripted_opponent(name) || std::filesystem::exists(name)) return;
  throw InputError(fmt::format("there is no opponent or run '{}'; {}", name,
                               suggestion(name, {"random", "perfect", "mcts:100", kSelfOpponent})));
}

Budget AgentArguments::move_budget() const {
  if (move_time.empty()) return {simulations};
  return {simulations, parse_duration(move_time, "--move-time")};
}

bool names_weights(const std::string& target) {
  return find_preset(target) == nullptr &&
         (std::filesystem::is_directory(target) || target.ends_with(".safetensors"));
}

void require_other_file(const std::string& out, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, out, absent))
      throw InputError(fmt::format("writing {} would overwrite the input: name another file", out));
  }
}

void write_output(const std::string& out, std::string_view bytes,
                  const std::vector<std::string>& inputs, bool json) {
  if (out == "-") {
    if (json) throw InputError("with --json the output needs a file");
    write_result(bytes);
    return;
  }
  require_other_file(out, inputs);
  write_atomically(out, bytes);
  if (json) {
    print_json({{"out", out}, {"bytes", bytes.size()}});
  } else {
    std::cout << "Wrote " << out << '\n';
  }
}

void print_json(const Json& object) {
  // A path need not be UTF-8.
  write_result(object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace muzero::cli
