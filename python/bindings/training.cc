// muzero.train, alone or as a rank of an MPI job.

#include "agent/backends.h"
#include "agent/loaded_agent.h"
#include "bindings.h"
#include "cli/core_binding.h"
#include "cli/ranks.h"
#include "cluster/shared_state.h"
#include "core/text.h"
#include "run/logged_recipe.h"
#include "run/prepare.h"
#include "run/run_folder.h"
#include "run/summary.h"
#include "run/train.h"
#include "user_modules.h"

namespace muzero::python {
namespace {

template <class T>
T field(nb::handle request, const char* name) {
  return nb::cast<T>(request.attr(name));
}

nb::dict metrics_dict(int64_t env_steps, const Scalars& metrics) {
  nb::dict values;
  values["env_steps"] = env_steps;
  for (const auto& [key, value] : metrics) values[key.c_str()] = value;
  return values;
}

/// Calls one of the request's methods, from any thread.
Notify callback_for(nb::handle request, const char* method) {
  return [request, method](const std::string& text) {
    const nb::gil_scoped_acquire gil;
    request.attr(method)(text);
  };
}

/// The run that a muzero._training.Request asks for. It is constructed with the GIL held, and
/// trains with the GIL released.
class RequestedRun {
 public:
  RequestedRun(nb::handle request, StopSignal& stop)
      : request_(request),
        recipe_{field<std::string>(request, "preset"), field<std::string>(request, "env"),
                field<std::vector<std::string>>(request, "overrides"),
                opener_from(request.attr("open"))},
        options_{.out = field<std::string>(request, "out"),
                 .resume = field<bool>(request, "resume"),
                 .init_from = field<std::string>(request, "init_from"),
                 .seconds = field<std::optional<double>>(request, "time"),
                 .env_steps = field<std::optional<int64_t>>(request, "env_steps"),
                 .until_return = field<std::optional<double>>(request, "until"),
                 .stop = &stop,
                 .on_notice = callback_for(request, "on_notice"),
                 .on_message = callback_for(request, "say")},
        evaluation_name_(field<std::string>(request, "eval_env")),
        open_evaluation_(opener_from(request.attr("open_for_evaluation"))) {
    recipe_.init_from = options_.init_from;
    recipe_.seconds = options_.seconds;
    recipe_.limits_steps = options_.env_steps.has_value();
    recipe_.stop = &stop;
    recipe_.modules = modules_from(request.attr("networks"));
    recipe_.log = episode_log_from(request.attr("log"));
    recipe_.has_evaluation_env = !evaluation_name_.empty();
  }

  void train_alone() {
    recipe_.allows_workers = true;
    auto [settings, source] = prepare(resolve_folder(), callback_for(request_, "say"));
    train_and_report(settings, source);
  }

  /// Returns the file of the final weights, since only the coordinator has the run's folder.
  std::string train_as(Job& job) {
    auto [settings, source] = cli::prepare_ranks(
        job, recipe_, [this] { return resolve_folder(); }, callback_for(request_, "say"));
    attach_modules(recipe_.modules, source.spaces, settings);
    cli::warn_of_core_binding(&job, given_settings(recipe_).compute.threads);
    options_.job = &job;
    if (job.rank() == 0) {
      train_and_report(settings, source);
    } else {
      train(settings, source, options_);
    }
    const auto read_weights = [this] {
      Snapshot snapshot = load_for_playing(options_.out, "latest");
      snapshot.settings.compute.threads = 1;
      return snapshot_bytes(snapshot);
    };
    return *Lookup<std::string>(job, read_weights, std::identity()).table();
  }

 private:
  Recipe resolve_folder() {
    Recipe recipe = recipe_;
    if (options_.out.empty()) options_.out = default_folder(recipe, std::nullopt, options_.resume);
    if (options_.resume && RunFolder::holds_run(options_.out)) recipe.continues = options_.out;
    const nb::gil_scoped_acquire gil;
    request_.attr("out") = options_.out.string();
    return recipe;
  }

  /// Trains as a lone process or as a job's coordinator. Only these read logged episodes, open the
  /// evaluation environment and report progress.
  void train_and_report(Settings& settings, const EnvironmentSource& source) {
    options_.episodes = read_logged_episodes(recipe_, source.spaces, settings);
    if (!evaluation_name_.empty()) {
      EnvSettings other = settings.env;
      other.name = evaluation_name_;
      // An inferred number of workers suits only the training environment.
      other.workers = given_settings(recipe_).env.workers;
      options_.evaluation_source = open_environment(other, open_evaluation_);
    }
    Stopwatch since_shown;
    options_.on_progress = [&](const Progress& progress) {
      if (since_shown.seconds() < 0.25) return;
      since_shown = {};
      const nb::gil_scoped_acquire gil;
      const nb::object line = request_.attr("progress");
      const auto columns = nb::cast<std::optional<size_t>>(line.attr("columns")());
      line.attr("show")(progress_text(progress, columns.value_or(SIZE_MAX)));
    };
    options_.on_metrics = [&](int64_t steps, const Scalars& metrics) {
      const nb::gil_scoped_acquire gil;
      request_.attr("on_metrics")(metrics_dict(steps, metrics));
    };
    const TrainResult result = train(settings, source, options_);
    callback_for(request_, "say")(time_table(result, settings) +
                                  outcome_text(result, settings, source.spaces.players));
  }

  nb::handle request_;
  Recipe recipe_;
  TrainOptions options_;
  std::string evaluation_name_;
  PythonOpener open_evaluation_;
};

std::string train_as_rank(RequestedRun& run) {
  const std::unique_ptr<Job> job = join_job();
  std::string weights;
  try {
    weights = run.train_as(*job);
  } catch (const std::exception& error) {
    job->abort(fmt::format("rank {}: {}", job->rank(), error.what()),
               dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1);
  }
  job->leave();
  return weights;
}

/// Under MPI it returns the file of the final weights, and otherwise None.
nb::object train_agent(nb::handle request, StopSignal& stop) {
  RequestedRun run(request, stop);
  const bool as_rank = field<bool>(request, "mpi") && launched_as_rank();
  std::string weights;
  {
    const nb::gil_scoped_release released;
    if (as_rank) {
      weights = train_as_rank(run);
    } else {
      run.train_alone();
    }
  }
  return as_rank ? nb::object(as_bytes(weights)) : nb::none();
}

}  // namespace

void bind_training(nb::module_& module) { module.def("train", train_agent); }

}  // namespace muzero::python
