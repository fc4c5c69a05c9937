#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/restart.h"
#include "cli/result_stream.h"
#include "cli/tool_arguments.h"
#include "cli/tool_commands.h"
#include "core/caller.h"
#include "core/system.h"
#include "core/text.h"
#include "model/torch_backend.h"

namespace muzero::cli {
namespace {

constexpr int64_t kLargestSeed = 1'000'000'000'000'000;

CLI::App* add_command(CLI::App& app, const char* name, const char* summary, const char* target,
                      Common& common, const char* examples) {
  CLI::App* command =
      app.add_subcommand(name, summary)->footer(std::string("Examples:\n") + examples);
  if (target != nullptr) command->add_option(target, common.target)->type_name("");
  if (std::string_view(name) != "bench")
    command->add_option("--env", common.env, "gym:ID, spiel:GAME, py:FILE.py:FACTORY or LIBRARY.so")
        ->transform(with_implied_prefix);
  command->add_option("--set", common.assignments, "Change a setting; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command->add_option("--threads", common.threads, "How many threads to use")
      ->check(CLI::Range(1, 4096));
  command->add_option("--device", common.device, "cpu, cuda or cuda:N");
  command->add_flag("--json", common.json, "Print one JSON object, and nothing else, on stdout");
  return command;
}

void add_tracing(CLI::App* command, TraceArguments& trace) {
  CLI::Option* file =
      command->add_option("--trace", trace.file, "Write a Chrome trace to this file");
  command->add_flag("--trace-layers", trace.layers, "Trace each layer of the SIMD evaluator too")
      ->needs(file);
  command
      ->add_option("--trace-limit", trace.max_slices, "Keep about this many of the latest slices")
      ->check(CLI::Range(10'000, 100'000'000))
      ->capture_default_str()
      ->needs(file);
}

CLI::App* add_train(CLI::App& app, TrainArguments& a) {
  CLI::App* command = add_command(
      app, "train", "Train from a preset, a TOML file or an environment, or resume a run",
      "PRESET|FILE|ENV|DIR", a,
      "  muzero train cartpole\n  muzero train breakout --set env.game=pong --out runs/pong\n  "
      "muzero train --resume runs/pong --time 30m\n  muzero train --data episodes.npz");
  command->add_option("--out", a.out, "The run's folder; runs/PRESET by default");
  CLI::Option* seed = command->add_option("--seed", a.seed, "The run's seed")
                          ->check(CLI::Range(int64_t{0}, kLargestSeed));
  command->add_option("--seeds", a.seeds, "Train once for each seed, as in 1-5 or 1,3,7")
      ->excludes(seed);
  command->add_option("--init-from", a.init_from, "Start from this run's weights");
  command
      ->add_option(
          "--data", a.data,
          "Learn from logged episodes: from them alone, unless an environment is named too")
      ->type_name("FILE.npz|minari:ID");
  command->add_flag("--resume", a.resume,
                    "Continue the run; beside a preset, start it if it is not there");
  command->add_option("--time", a.time, "Stop after this long, as in 90s, 30m or 2h");
  command->add_option("--env-steps", a.env_steps, "Stop at this many steps, counted across resumes")
      ->type_name("N");
  command->add_option("--until", a.until,
                      "Stop once 100 evaluation episodes have this mean return");
  // This is how a sweep pauses its runs. It is no part of the interface, so the help leaves it out.
  command->add_option("--share", a.share)->check(CLI::Range(0.0, 1.0))->group("");
  add_tracing(command, a.trace);
  return command;
}

CLI::App* add_sweep(CLI::App& app, SweepArguments& a) {
  CLI::App* command = add_command(
      app, "sweep", "Search for good settings by training many times", "PRESET|FILE|ENV", a,
      "  muzero sweep cartpole --over search.simulations=4,8,16 --seeds 1-3\n"
      "  muzero sweep gym:Acrobot-v1 --over train.td_lambda=0.5..1 --time 1m");
  command->get_option("--threads")->description("How many threads each trial uses");
  command
      ->add_option("--over", a.over,
                   "A setting to vary, with its choices or its range; may be repeated")
      ->type_name("KEY=A,B,C|KEY=LOW..HIGH")
      ->allow_extra_args(false);
  command->add_option("--trials", a.trials, "How many settings to try: a whole grid, or else 20")
      ->check(CLI::Range(1, 1000));
  command->add_option("--seeds", a.seeds, "Each trial trains once for each seed, as in 1-3");
  command->add_option(
      "--out", a.out,
      "The sweep's folder; runs/PRESET-sweep by default. A sweep that is there is continued");
  command
      ->add_option("--jobs", a.jobs,
                   "How many trials run side by side; one for each core by default")
      ->check(CLI::Range(1, 4096));
  command->add_option("--time", a.time, "Each run stops after this long, as in 90s or 30m");
  command->add_option("--env-steps", a.env_steps, "Each run stops at this many steps")
      ->type_name("N");
  command->add_option("--episodes", a.episodes, "How many episodes score a run")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  command->add_option("--opponent", a.opponent, "In a game, whom the runs are scored against");
  command->add_flag("--no-early-stopping", a.no_early_stopping, "Train every trial to its end");
  return command;
}

void add_agent_options(CLI::App* command, AgentArguments& a) {
  command->add_option("--seed", a.seed, "The episodes' seed")
      ->check(CLI::Range(int64_t{0}, kLargestSeed));
  command
      ->add_option("--simulations", a.simulations,
                   "How many to search for each move; 0 plays the policy with no search")
      ->check(CLI::Range(0, 100'000));
  command
      ->add_option("--weights", a.weights,
                   "latest, best, or the steps of weights that checkpoint.keep_steps kept")
      ->type_name("latest|best|STEPS");
}

void add_move_time(CLI::App* command, AgentArguments& a) {
  command->add_option("--move-time", a.move_time,
                      "Search each move for this long on every core, as in 100ms");
}

CLI::Option* add_speed(CLI::App* command, AgentArguments& a) {
  const auto usable = [](const std::string& text) {
    const double speed = parse_number(text).value_or(0);
    return speed >= 0.01 && speed <= 1e6 ? "" : "give a number from 0.01 to 1e6";
  };
  return command->add_option("--speed", a.speed, "The moves shown each second")->check(usable);
}

CLI::App* add_eval(CLI::App& app, EvalArguments& a) {
  CLI::App* command =
      add_command(app, "eval", "Measure how well a run plays", "RUN", a,
                  "  muzero eval runs/cartpole\n"
                  "  muzero eval runs/connect4 --opponent mcts:1000 --simulations 200\n"
                  "  muzero eval runs/breakout --episodes 1 --record game.gif");
  command->get_option("RUN")->required();
  command->add_option("--episodes", a.episodes, "How many to play: 100, or each maze of a dataset")
      ->check(CLI::Range(1, 10'000'000));
  command->add_option("--opponent", a.opponent, "random, perfect, mcts:N, self or another run");
  add_agent_options(command, a);
  add_move_time(command, a);
  CLI::Option* record =
      command->add_option("--record", a.record, "Film the first episode")->type_name("FILE.gif");
  add_speed(command, a)->needs(record);
  command->add_option("--save-episodes", a.save_episodes, "Write the episodes, for train --data")
      ->type_name("FILE.npz");
  add_tracing(command, a.trace);
  return command;
}

CLI::App* add_play(CLI::App& app, PlayArguments& a) {
  CLI::App* command = add_command(
      app, "play", "Play against a run in the terminal, or watch it play alone", "RUN", a,
      "  muzero play runs/connect4 --seat second --simulations 200\n"
      "  muzero play runs/2048 --speed 10");
  command->get_option("RUN")->required();
  command->add_option("--seat", a.seat, "Your place in the order of play")
      ->check(CLI::IsMember(std::vector<std::string>(kSeatNames.begin(), kSeatNames.end())));
  add_agent_options(command, a);
  add_move_time(command, a);
  add_speed(command, a);
  return command;
}

CLI::App* add_report(CLI::App& app, ReportArguments& a) {
  CLI::App* command = add_command(
      app, "report", "Write a page on whether runs are learning, with their curves and an episode",
      nullptr, a,
      "  muzero report runs/cartpole -o report.html\n"
      "  muzero report runs/* --group-by search.simulations -o report.html");
  command
      ->add_option("RUN", a.runs,
                   "Runs, folders of runs or sweeps; the first one plays the episode")
      ->required();
  command->add_option("-o,--out", a.out, "The file to write; - is standard output")->required();
  command->add_option("--csv", a.csv, "Write every line of the metrics to this file too");
  command->add_option("--group-by", a.group_by, "Average the runs that agree in this setting")
      ->type_name("KEY");
  command->add_option("--moves", a.moves, "How many moves of the episode to show; 0 leaves it out")
      ->check(CLI::Range(0, 10'000))
      ->capture_default_str();
  command
      ->add_option("--episodes", a.episodes,
                   "How many to play for each comparison and rating: 40, or none with --moves 0")
      ->check(CLI::Range(0, 1'000'000));
  command->add_option("--time", a.time, "The longest to spend on comparisons, and again on ratings")
      ->capture_default_str();
  add_agent_options(command, a);
  return command;
}

CLI::App* add_bench(CLI::App& app, BenchArguments& a) {
  CLI::App* command = add_command(
      app, "bench",
      "Time search, learner, network, selfplay, replay, sampler or maze, on one thread unless told",
      "WORK", a,
      "  muzero bench search --net notebook\n  muzero bench network --net "
      "examples/yolov2.toml\n  muzero bench selfplay --net connect4 --threads 2");
  command->get_option("WORK")->required()->check(
      CLI::IsMember({"search", "learner", "network", "selfplay", "replay", "sampler", "maze"}));
  command
      ->add_option("--net", a.net, "mlp, notebook, efficientzero, yolov2, a preset or a TOML file")
      ->capture_default_str();
  command->add_option("--batch", a.batch, "Trees, rows or games at once")
      ->check(CLI::Range(1, 1'000'000));
  command
      ->add_option("--actions", a.actions, "Give mlp, notebook or efficientzero this many actions")
      ->check(CLI::Range(1, 100'000));
  command->add_option("--seconds", a.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  command->add_option("--export", a.export_to,
                      "search: write the weights and root states as safetensors, for a peer");
  add_tracing(command, a.trace);
  return command;
}

int run(std::vector<std::string> words, const PythonOpener& python) {
  CLI::App app("MuZero: learns to plan in Atari, board games and your own environment.", "muzero");
  app.set_version_flag("--version", std::string(engine_version()));
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n  muzero train cartpole\n  muzero play runs/cartpole\n  muzero train --help");
  TrainArguments train;
  SweepArguments sweep;
  EvalArguments eval;
  PlayArguments play;
  ReportArguments report;
  BenchArguments bench;
  Common target;
  train.python = eval.python = play.python = report.python = target.python = bench.python = python;
  bool list_settings = false;
  const CLI::App* training = add_train(app, train);
  const CLI::App* sweeping = add_sweep(app, sweep);
  const CLI::App* evaluating = add_eval(app, eval);
  const CLI::App* playing = add_play(app, play);
  const CLI::App* reporting = add_report(app, report);
  CLI::App* listing = app.add_subcommand("list", "List the presets and environments")
                          ->footer("Examples:\n  muzero list --settings");
  listing->add_flag("--settings", list_settings, "List every setting instead");
  listing->add_flag("--json", target.json, "Print one JSON object");
  const CLI::App* describing =
      add_command(app, "describe", "Show a network's layers, parameters, FLOPs and memory",
                  "PRESET|RUN", target, "  muzero describe breakout-notebook");
  const CLI::App* checking =
      add_command(app, "check",
                  "Test the environment, and compare the network and its gradients with PyTorch's",
                  "PRESET|RUN", target, "  muzero check runs/connect4");
  const CLI::App* benching = add_bench(app, bench);
  Action tool;
  add_profile(app, tool);
  add_maze(app, tool);
  std::string shell;
  app.add_subcommand("completion", "Print a script that completes these commands in a shell")
      ->footer("Examples:\n  eval \"$(muzero completion bash)\"\n  muzero completion fish | source")
      ->add_option("SHELL", shell)
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));

  if (!words.empty() && words[0] == kCompleteWord) {
    for (const std::string& word : completions(app, {words.begin() + 1, words.end()}))
      std::cout << word << '\n';
    return 0;
  }
  if (!words.empty() && !words[0].starts_with('-') &&
      app.get_subcommand_no_throw(words[0]) == nullptr) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    throw InputError(
        fmt::format("there is no command '{}'; {}", words[0], suggestion(words[0], names)));
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes the words in reverse order.
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (!shell.empty()) {
    std::cout << completion_script(shell);
    return 0;
  }
  if (tool) return tool();
  if (train.json || sweep.json || eval.json || play.json || report.json || bench.json ||
      target.json || report.out == "-")
    reserve_stdout();
  if (training->parsed()) return train_command(train);
  if (sweeping->parsed()) return sweep_command(sweep);
  if (evaluating->parsed()) return eval_command(eval);
  if (playing->parsed()) return play_command(play);
  if (reporting->parsed()) return tool_commands().report(report);
  if (listing->parsed()) return list_command(list_settings, target.json);
  if (describing->parsed()) return describe_command(target);
  if (checking->parsed()) return check_command(target);
  if (benching->parsed()) return tool_commands().bench(bench);
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace

int exit_status_of(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailure;
}

int run_command(const std::vector<std::string>& words, const PythonOpener& python) {
  set_caller(Caller::command);
  try {
    return run(words, python);
  } catch (const MissingExtra& missing) {
    release_stdout();
    restart_with_extra(missing.extra(), words);
    std::cerr << "muzero: " << missing.what() << '\n';
    return kBadInput;
  } catch (const NeedsPython&) {
    release_stdout();
    throw;
  } catch (const NeedsPyTorch&) {
    release_stdout();
    throw;
  } catch (const Cancelled&) {
    std::cerr << "muzero: interrupted before training began\n";
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    std::cerr << "muzero: out of memory\n";
    return kFailure;
  } catch (const std::exception& error) {
    std::cerr << "muzero: " << error.what() << '\n';
    return exit_status_of(error);
  }
}

}  // namespace muzero::cli
