// The public `train` of muzero/train.h.

#include <iostream>

#include "muzero/train.h"
#include "run/prepare.h"
#include "run/run_folder.h"
#include "run/train.h"

namespace muzero {
namespace {

void check_limits(const Training& training) {
  if (training.out.empty()) throw InputError("Training::out must name the run's folder");
  if (training.env_steps.value_or(1) < 1) throw InputError("Training::env_steps must be positive");
  if (const double seconds = training.seconds.value_or(1); std::isnan(seconds) || seconds <= 0)
    throw InputError("Training::seconds must be positive");
  if (!std::isfinite(training.until_return.value_or(0)))
    throw InputError("Training::until_return must be a finite number");
}

EnvironmentSource source_of(const std::function<std::unique_ptr<Game>()>& make_game) {
  return batched([&make_game](Purpose) {
    std::unique_ptr<Game> game = make_game ? make_game() : nullptr;
    if (!game) throw InputError("make_game must return a game");
    return game;
  });
}

}  // namespace

Agent train(const std::function<std::unique_ptr<Game>()>& make_game, const Training& training) {
  check_limits(training);
  const Notify print = [](const std::string& text) { std::cerr << text << '\n'; };
  const Notify& tell = training.on_message ? training.on_message : print;
  StopSignal stop(INFINITY);
  Recipe recipe{training.preset, kCppGameName, training.settings,
                [&](const EnvSettings&) { return source_of(make_game); }};
  if (training.resume && RunFolder::holds_run(training.out)) recipe.continues = training.out;
  recipe.seconds = training.seconds;
  recipe.limits_steps = training.env_steps.has_value();
  TrainOptions options{.out = training.out,
                       .resume = training.resume,
                       .seconds = training.seconds,
                       .env_steps = training.env_steps,
                       .until_return = training.until_return,
                       .stop = &stop,
                       .on_notice = tell,
                       .on_message = tell};
  // A callback's exception waits until the run is saved.
  std::exception_ptr callback_error;
  options.on_metrics = [&](int64_t steps, const Scalars& scalars) {
    if (!training.on_metrics || stop.interrupted()) return;
    std::map<std::string, double> metrics(scalars.begin(), scalars.end());
    metrics["env_steps"] = static_cast<double>(steps);
    try {
      if (training.on_metrics(metrics)) return;
    } catch (...) {
      callback_error = std::current_exception();
    }
    stop.interrupt();
  };
  const auto [settings, source] = prepare(recipe, tell);
  train(settings, source, options);
  if (callback_error) std::rethrow_exception(callback_error);
  return Agent::load(training.out);
}

}  // namespace muzero
