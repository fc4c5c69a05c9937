#include "run/train.h"

#include "agent/backends.h"
#include "agent/kept_weights.h"
#include "agent/snapshot.h"
#include "core/text.h"
#include "metrics/collapse_metrics.h"
#include "metrics/diagnosis.h"
#include "run/ladder.h"
#include "run/preflight.h"
#include "run/resume.h"
#include "run/run_folder.h"
#include "run/run_limits.h"
#include "run/run_metrics.h"

namespace muzero {
namespace {

constexpr int kEpisodesForUntil = 100;

/// Surrounds the rounds with evaluations, metrics and checkpoints, and says when to stop.
class Run {
 public:
  Run(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
      const RankRoles& roles, const TrainOptions& options)
      : settings_(settings),
        source_(source),
        spec_(spec),
        options_(options),
        resuming_(options.resume && RunFolder::holds_run(options.out)),
        limits_(settings, options),
        pool_(settings.compute.threads),
        evaluations_(settings, source, spec, options, pool_),
        ladder_(settings, spec, options, evaluations_),
        rounds_(settings, source, spec, roles,
                starting_weights(settings, source.spaces, spec, options.init_from), pool_,
                options.on_notice, options.stop),
        folder_(options.out, resuming_),
        checkpoints_(options.out / "checkpoints", source.spaces.players) {
    std::optional<RunState> state = resuming_ ? checkpoints_.load(options.on_notice) : std::nullopt;
    if (state) restore(std::move(*state));
    kept_through_ = steps();
    if (!state) rounds_.add_logged(options.episodes);
    folder_.rewind_logs(reporting_.log_sizes, reporting_.logged_at, options.on_notice);
    Settings stored = settings;
    // A rank's thread count is only its share of a machine, and would not suit a resume in one
    // process.
    if (!roles.alone()) stored.compute.threads = 0;
    // Writing the settings marks the folder as a run, so its starting weights and logged episodes
    // must be saved first.
    if (!state && (!options.init_from.empty() || !options.episodes.empty())) save_checkpoint();
    folder_.write_settings(stored);
    if (reporting_.changes.empty()) {
      std::filesystem::remove(folder_.path() / kChangesFile);
    } else {
      write_atomically(folder_.path() / kChangesFile, changes_text(reporting_.changes));
    }
  }

  TrainResult finish() {
    TrainResult result;
    if (options_.job != nullptr) options_.job->started();
    limits_.start();
    if (limits_.reason_to_stop(steps(), false) == Stop::env_steps) {
      options_.on_message(fmt::format(
          "The run already has {} steps, and they count towards its limit: raise that to train on.",
          with_commas(static_cast<double>(steps()))));
    }
    std::optional<Stop> stop;
    while (!(stop = limits_.reason_to_stop(steps(), reached_return_))) {
      const int64_t earlier_steps = steps();
      if (!play_round()) continue;
      keep_weights();
      evaluate_and_log(earlier_steps);
      if (since_checkpoint_.seconds() >= settings_.checkpoint_seconds) save_checkpoint();
    }
    save_checkpoint();
    keep_weights();
    result.stop = *stop;
    if (*stop == Stop::time && !settings_.train.open_ended &&
        steps() < settings_.train.env_steps / 2) {
      options_.on_notice(
          fmt::format("time ran out at {} steps, though the schedules span train.env_steps = {}; "
                      "set that to fit them to the run",
                      with_commas(static_cast<double>(steps())),
                      with_commas(static_cast<double>(settings_.train.env_steps))));
    }
    if (evaluations_.at(steps()) == nullptr && settings_.eval.episodes > 0 &&
        !limits_.interrupted())
      evaluate_at_end();
    if (const Evaluation* latest = evaluations_.at(steps())) result.evaluation = *latest;
    // Log after the last checkpoint, so that a resume drops this line and goes on with its sums.
    if (reporting_.logged_at != steps()) log(limits_.interrupted() ? Scalars() : model_metrics());
    warn_of_failures();
    result.counts = rounds_.counts();
    const Timings timings = rounds_.stop();
    result.threads = static_cast<int>(timings.threads);
    result.phases = timings.phases;
    result.weights_sha256 = rounds_.weights().sha256();
    result.metrics = metrics_.latest(rounds_);
    return result;
  }

 private:
  int64_t steps() const { return rounds_.counts().env_steps; }
  bool evaluates() const { return settings_.eval.episodes > 0 || options_.until_return; }
  std::function<bool()> cancelled_by_limits() const {
    return [this] { return limits_.interrupted() || limits_.out_of_time(); };
  }

  void report_progress() {
    Progress progress = limits_.progress(rounds_.counts());
    progress.metrics = metrics_.latest(rounds_);
    if (evaluates() && reporting_.best_return > -INFINITY)
      progress.best_evaluation = reporting_.best_return;
    options_.on_progress(progress);
  }

  /// False if the round was dropped, since it would have held up the stop.
  bool play_round() {
    try {
      rounds_.play_and_learn();
      return true;
    } catch (const Cancelled&) {
      options_.on_notice(
          "the last round was dropped to stop in time, so a resume cuts its episodes short. A "
          "lower actor.games or actor.moves_per_round makes rounds shorter");
      return false;
    } catch (const EnvironmentError&) {
      save_checkpoint();
      throw;
    }
  }

  void evaluate_at_end() {
    report_progress();
    const auto cancelled = [this] { return limits_.interrupted() || limits_.out_of_overtime(); };
    if (!cancelled() && run_evaluation(settings_.eval.episodes, cancelled)) {
      save_checkpoint();
    } else if (!limits_.interrupted()) {
      options_.on_notice(
          "the time ran out before the last evaluation's episodes had ended, so the final weights "
          "have no score yet: evaluate them, or shorten such episodes with eval.max_steps");
    }
  }

  void evaluate_and_log(int64_t earlier_steps) {
    Scalars line;
    const int64_t period = settings_.evaluation_period();
    if (steps() / period > reporting_.scheduled_evaluations && evaluate_on_schedule()) {
      reporting_.scheduled_evaluations = (steps() + evaluations_.steps_to_skip(steps())) / period;
      line = model_metrics();
      std::ranges::copy(play_ladder(), std::back_inserter(line));
    } else if (is_time_to_try_target(earlier_steps) && try_target()) {
      line = model_metrics();
    }
    const int64_t every = settings_.metrics_period();
    if (!line.empty() || steps() / every > reporting_.logged_at / every) log(line);
    report_progress();
  }

  Scalars play_ladder() {
    if (reached_return_ || settings_.eval.episodes == 0) return {};
    const auto cancelled = cancelled_by_limits();
    return saving_on_failure(
        [&] { return ladder_.play(rounds_.weights(), steps(), reporting_.ladder, cancelled); });
  }

  /// Each multiple of checkpoint.keep_steps names the weights after the round that reached it.
  void keep_weights() {
    const int64_t every = settings_.keep_steps;
    const int64_t earlier = std::exchange(kept_through_, steps());
    if (every == 0 || steps() / every == earlier / every) return;
    const PhaseScope scope(Phase::checkpoint);
    const std::string bytes = snapshot_bytes(snapshot());
    for (int64_t multiple = earlier / every + 1; multiple <= steps() / every; ++multiple) {
      const Path file = kept_weights_file(folder_.path(), multiple * every);
      std::filesystem::create_directories(file.parent_path());
      write_atomically(file, bytes);
    }
  }

  /// Unless the user set a schedule, a target is also tried whenever the steps have grown by a
  /// quarter. An easy task then stops early, at little cost to a long run.
  bool is_time_to_try_target(int64_t earlier_steps) const {
    const auto number_of_tries = [](int64_t steps) {
      constexpr double kFirst = 4000, kGrowth = 1.25;
      return std::floor(std::log(std::max(static_cast<double>(steps) / kFirst, 0.9)) /
                        std::log(kGrowth));
    };
    return options_.until_return && settings_.eval.every_steps == 0 &&
           rounds_.counts().updates > 0 &&
           number_of_tries(steps()) > number_of_tries(earlier_steps);
  }

  /// True if a few episodes were good enough to play a whole evaluation.
  bool try_target() {
    const auto cancelled = cancelled_by_limits();
    const Weights weights = rounds_.weights();
    const std::optional<double> mean =
        saving_on_failure([&] { return evaluations_.quick_estimate(weights, steps(), cancelled); });
    if (!mean || mean < options_.until_return || !run_evaluation(kEpisodesForUntil, cancelled))
      return false;
    reached_return_ = reached_target();
    return true;
  }

  bool reached_target() const {
    return options_.until_return && evaluations_.at(steps())->mean() >= *options_.until_return;
  }

  bool evaluate_on_schedule() {
    const auto cancelled = cancelled_by_limits();
    const int episodes = settings_.eval.episodes > 0 || !options_.until_return
                             ? settings_.eval.episodes
                             : kEpisodesForUntil;
    if (episodes == 0) return true;
    if (!run_evaluation(episodes, cancelled)) return false;
    if (reached_target() &&
        (episodes == kEpisodesForUntil || run_evaluation(kEpisodesForUntil, cancelled)))
      reached_return_ = reached_target();
    return true;
  }

  Scalars model_metrics() {
    Scalars line = measure_collapse(spec_, evaluations_.load(rounds_.weights()), rounds_.replay(),
                                    settings_.train.seed);
    if (const Evaluation* latest = evaluations_.at(steps()))
      line.emplace_back("eval_return", latest->mean());
    return line;
  }

  template <class Work>
  std::invoke_result_t<Work> saving_on_failure(const Work& work) {
    try {
      return work();
    } catch (...) {
      save_checkpoint();
      throw;
    }
  }

  bool run_evaluation(int episodes, const std::function<bool()>& cancelled) {
    const Weights weights = rounds_.weights();
    if (!saving_on_failure(
            [&] { return evaluations_.play(weights, steps(), episodes, cancelled); }))
      return false;
    keep_if_best(evaluations_.at(steps())->mean());
    return true;
  }

  void warn_of_failures() const {
    std::vector<Scalars> lines;
    try {
      lines = read_metrics(folder_.path());
    } catch (const InputError& error) {
      options_.on_notice(error.what());  // damaged metrics do not harm the run
    }
    for (const Warning& warning : diagnose(settings_, lines))
      options_.on_notice(warning.problem + " " + warning.remedy);
  }

  void keep_if_best(double mean_return) {
    if (mean_return < reporting_.best_return) return;
    reporting_.best_return = mean_return;
    unsaved_best_ = snapshot();
  }

  void log(const Scalars& extras) {
    const MetricSums sums = rounds_.metric_sums();
    const Scalars line = metrics_.take_line(rounds_, extras);
    folder_.log(steps(), line);
    reporting_.logged_at = steps();
    options_.on_metrics(steps(), line);
    if (!evaluates() && sums.episodes > 0) keep_if_best(sums.returns / sums.episodes);
  }

  Snapshot snapshot() {
    masked_ = masked_ || !rounds_.replay().all_episodes([&](const Episode& episode) {
      return episode.allows_all(spec_.actions.count);
    });
    return {settings_, source_.spaces,           rounds_.weights(),
            steps(),   rounds_.counts().updates, masked_};
  }

  void save_checkpoint() {
    rounds_.drain();
    std::optional<PhaseScope> scope(Phase::checkpoint);
    const Snapshot latest = snapshot();
    // The best goes first: the checkpoint records that it has been written.
    if (unsaved_best_ || reporting_.best_return == -INFINITY)
      save_snapshot(unsaved_best_.value_or(latest), folder_.path() / "best.safetensors");
    unsaved_best_.reset();
    reporting_.seconds = metrics_.seconds();
    reporting_.log_sizes = folder_.sync_logs();
    scope.reset();
    RunState state = rounds_.save(checkpoints_);
    scope.emplace(Phase::checkpoint);
    state.settings = to_toml(settings_);
    state.spaces = spaces_text(source_.spaces);
    state.reporting = reporting_;
    checkpoints_.save(state);
    save_snapshot(latest, folder_.path() / "latest.safetensors");
    since_checkpoint_ = {};
  }

  void restore(RunState state) {
    const Settings stored = parse_settings(state.settings, "the checkpoint");
    require_resumable(settings_, stored, "config.toml no longer has the checkpoint's");
    if (state.spaces != spaces_text(source_.spaces) &&
        state.spaces != spaces_text(with_flat_stacks(source_.spaces))) {
      throw InputError(fmt::format("the run was trained on ({}), and this environment has ({})",
                                   state.spaces, spaces_text(source_.spaces)));
    }
    const RunCounts& counts = state.training.counts;
    if (settings_.train.offline)
      require_room_for_log(settings_, counts.replay_steps,
                           static_cast<double>(counts.replay_bytes));
    adapt_state(settings_, stored, state);
    reporting_ = state.reporting;
    // With the best weights deleted, their score must not keep the next from being written.
    if (!std::filesystem::exists(folder_.path() / "best.safetensors"))
      reporting_.best_return = -INFINITY;
    metrics_.resume_after(reporting_.seconds);
    const std::string restarted = rounds_.restore(std::move(state), checkpoints_);
    for (const SettingChange& change : setting_changes(settings_, stored, steps())) {
      reporting_.changes.push_back(change);
      options_.on_message(
          fmt::format("{} changes from {} to {}.", change.key, change.from, change.to));
    }
    // Games that the run did not have before had no episode to cut.
    if (stored.train.offline || std::ranges::count(restarted.substr(0, stored.actor.games), 1) == 0)
      return;
    options_.on_notice(fmt::format(
        "{}, so the episodes in progress were cut short",
        outgrows_open_episodes(settings_, stored)
            ? "the targets now look further ahead"
            : "the environment's state was not saved, or was saved by another version of it"));
  }

  RunMetrics metrics_;  // first, so that its clock counts the set-up
  const Settings& settings_;
  const EnvironmentSource& source_;
  const ModelSpec& spec_;
  const TrainOptions& options_;
  bool resuming_;
  RunLimits limits_;
  ThreadPool pool_;
  RunEvaluations evaluations_;
  Ladder ladder_;
  Rounds rounds_;
  RunFolder folder_;  // after every member whose constructor can refuse the settings
  Checkpoints checkpoints_;
  Stopwatch since_checkpoint_;
  Reporting reporting_;
  int64_t kept_through_ = 0;  // the steps up to which checkpoint.keep_steps has been served
  bool reached_return_ = false;
  bool masked_ = false;  // whether any episode has had an illegal action
  std::optional<Snapshot> unsaved_best_;
};

/// All that a rank other than the coordinator does.
void run_other_rank(const Settings& settings, const EnvironmentSource& source,
                    const ModelSpec& spec, const RankRoles& roles, const TrainOptions& options) {
  const auto started = [&] { options.job->started(); };
  if (!roles.learns()) {
    act_until_stopped(settings.self_play(), source, spec, roles, started);
    return;
  }
  ThreadPool pool(settings.compute.thread_count());
  Rounds rounds(settings, source, spec, roles, {initial_weights(spec.layout, 0)}, pool,
                options.on_notice);
  started();
  rounds.follow();
}

}  // namespace

TrainResult train(Settings settings, const EnvironmentSource& source, TrainOptions options) {
  const Stopwatch stopwatch;
  StopSignal never_signalled(0);
  if (options.stop == nullptr) options.stop = &never_signalled;
  options.stop->cancel_in(INFINITY);  // it may have timed an earlier run
  if (options.job != nullptr) options.stop->never_cancel();
  const std::unique_ptr<Transport> to_itself = std::move(local_transports(1)[0]);
  const RankRoles roles(options.job != nullptr ? *options.job : *to_itself, settings.cluster,
                        settings.actor.games, settings.train.batch_size);
  if (roles.rank() == 0) check_run_folder(settings, options);
  const ModelSpec spec(settings.network, source.spaces, settings.targets.discount);
  if (roles.rank() > 0) {
    run_other_rank(settings, source, spec, roles, options);
    return {};
  }
  check_training_settings(settings, source, spec, options);
  check_environments(settings, source, options);
  const auto with_resume_hint = [&](const std::string& cause) {
    const bool has_checkpoint = std::filesystem::exists(options.out / "latest.safetensors");
    return DiskError(cause +
                     (has_checkpoint
                          ? ". The last checkpoint is kept: make room or allow writing, and resume"
                          : ""));
  };
  try {
    TrainResult result = Run(settings, source, spec, roles, options).finish();
    result.seconds = stopwatch.seconds();
    return result;
  } catch (const DiskError& error) {
    throw with_resume_hint(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    throw with_resume_hint(
        fmt::format("cannot write {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace muzero
