#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "config/settings.h"

namespace muzero::cli {

using Json = nlohmann::ordered_json;

/// The flags that several commands share.
struct Common {
  std::string target;
  std::vector<std::string> assignments;
  std::optional<int> threads;
  std::string device;
  bool json = false;

  void apply_to(Settings& settings) const;
};

struct TrainArguments : Common {
  std::string out, seeds, init_from, time;
  std::optional<int64_t> seed;
  std::optional<double> env_steps, until;
  bool resume = false;
};

struct EvalArguments : Common {
  int episodes = 100;
  int64_t seed = 0;
  std::string opponent;
  std::optional<int> simulations;
  std::string weights = "latest";
};

struct BenchArguments : Common {
  std::string net = "mlp";
  std::optional<int> batch, actions;
  double seconds = 2;
  std::string export_to;
};

// Each returns the exit status.
int train_command(const TrainArguments& arguments);
int eval_command(const EvalArguments& arguments);
int list_command(bool settings, bool json);
int describe_command(const Common& arguments);
int check_command(const Common& arguments);
int bench_command(const BenchArguments& arguments);

/// Whether a command's target is a run or a weights file, and not a preset or a TOML file.
bool names_weights(const std::string& target);
void print_json(const Json& object);

}  // namespace muzero::cli
