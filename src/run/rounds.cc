#include "run/rounds.h"

#include <algorithm>
#include <utility>

#include "agent/backends.h"
#include "core/columns.h"
#include "core/text.h"
#include "learn/logged_episodes.h"
#include "replay/validation.h"

namespace muzero {
namespace {

bool must_take_turns(const Settings& settings) {
  // PyTorch lets go of the GIL at every operation. Beside an environment that runs Python code in
  // this process, the learner would wait for it hundreds of times in each update.
  const bool environment_holds_gil =
      EnvironmentName(settings.env.name).steps_in_python() && settings.env.workers == 0;
  return settings.compute.has_own_threads() ||
         (settings.compute.learns_with_torch() && environment_holds_gil);
}

}  // namespace

Rounds::Rounds(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
               const RankRoles& roles, const StartingWeights& start, ThreadPool& pool,
               Notify notify, const StopSignal* stop)
    : settings_(settings),
      spec_(spec),
      roles_(roles),
      pool_(pool),
      notify_(std::move(notify)),
      stop_(stop),
      take_turns_(must_take_turns(settings)),
      replica_(settings.learner(), spec, roles, pool, start.weights),
      replay_(shard_settings(settings.replay, roles), settings.targets.lookahead()),
      published_(start.weights),
      target_(settings.reanalyses() ? start.weights : Weights()),
      average_(settings.optimizer.average_share),
      published_copies_(roles.transport, Tag::weights),
      target_copies_(roles.transport, Tag::target_weights),
      support_monitor_(settings.network),
      timings_(roles.transport, Tag::timings) {
  counts_.inherited_updates = broadcast_step({}, start.updates).argument;
  replica_.set_inherited_updates(counts_.inherited_updates);
  if (roles.alone())
    actor_pool_.emplace(settings.self_play(), source, spec, roles, pool, !take_turns_, stop);
}

Rounds::StepMessage Rounds::broadcast_step(Step step, int64_t argument) {
  std::array words{static_cast<int64_t>(step), argument};
  Aggregated<int64_t>(roles_.transport, roles_.learners, Aggregation::first).combine(words);
  return {static_cast<Step>(words[0]), words[1]};
}

void Rounds::follow() {
  for (;;) {
    const auto [step, argument] = broadcast_step({});
    if (step == Step::round) {
      round();
      timings_.set({recording_.seconds(), pool_.size()});
    }
    if (step == Step::drain) drain();
    if (step == Step::save) send_shard(replay_, roles_, argument);
    if (step == Step::restore) receive_state();
    if (step == Step::stop) break;
  }
  timings_.set({recording_.seconds(), pool_.size()}, true);
}

void Rounds::add_logged(const std::vector<Episode>& episodes) {
  for (const Episode& episode : episodes) {
    replay_.add(episode);
    MetricSums uncounted;
    for (const std::string& warning : support_monitor_.inspect(episode, spec_, uncounted))
      notify_(warning);
  }
  bootstrap_logged();
}

void Rounds::bootstrap_logged() {
  std::optional<LoggedBootstrap> bootstrap;
  replay_.revise_logged([&](Episode& episode) {
    if (episode.ending != Ending::truncated) return false;
    if (!bootstrap) {
      if (!bootstrap_model_) bootstrap_model_ = make_model(settings_.compute, spec_, pool_);
      bootstrap_model_->load(replica_.weights());
      bootstrap.emplace(spec_, *bootstrap_model_);
    }
    bootstrap->refresh(episode);
    return true;
  });
}

double Rounds::progress() const {
  return static_cast<double>(counts_.env_steps) / static_cast<double>(settings_.train.env_steps);
}

void Rounds::play_and_learn() {
  broadcast_step(Step::round);
  try {
    round();
  } catch (...) {
    counts_.updates = replica_.updates();  // those that were made are kept
    throw;
  }
  if (!roles_.alone()) timings_.all();
}

void Rounds::round() {
  in_round_ = true;
  send_play_commands();
  // Only the latest steps earn updates. Those played while the replay was empty earn none later.
  const auto earned_by = [&](int64_t steps) {
    return static_cast<int64_t>(
        static_cast<double>(std::max<int64_t>(steps - settings_.train.warmup_steps, 0)) *
        settings_.train.updates_per_step);
  };
  const int64_t updates_due = earned_by(counts_.env_steps) -
                              earned_by(std::exchange(counts_.paced_steps, counts_.env_steps));
  MetricSums round_sums;
  const auto learn = [&] {
    replica_.learn(counts_.drawing_rows > 0 ? updates_due : 0, progress(),
                   static_cast<double>(counts_.drawing_rows), replay_, round_sums, stop_);
  };
  if (actor_pool_) actor_pool_->receive_command();
  const int tasks = actor_pool_ ? actor_pool_->tasks() : 0;
  if (take_turns_) {
    pool_.for_each(tasks, [&](int task) { actor_pool_->run_task(task); });
    learn();
  } else {
    // The learner is the longest task, so it starts first. Threads that run out of games join it.
    pool_.for_each(1 + tasks, [&](int task) {
      if (task == 0) {
        learn();
      } else {
        actor_pool_->run_task(task - 1);
      }
    });
  }
  const int64_t period = settings_.reanalyse.target_updates;
  if (roles_.rank() == 0) average_.add(replica_, counts_.updates);
  if (replica_.updates() / period > counts_.updates / period) bootstrap_logged();
  counts_.updates = replica_.updates();
  ++rounds_in_flight_;
  pool_.for_each(2, [&](int task) {
    if (task == 1) {
      if (actor_pool_) actor_pool_->send_results();
      if (rounds_in_flight_ > (actor_pool_ ? 0 : settings_.cluster.lag)) commit(round_sums);
    } else if (roles_.rank() == 0) {
      publish();
    }
  });
  if (settings_.train.offline) round_sums.steps = static_cast<double>(settings_.steps_per_round());
  add_to_counts(round_sums);
  in_round_ = false;
}

void Rounds::publish() {
  if (play_command_.weights_version == 0 ||
      counts_.updates - counts_.published_updates >= settings_.actor.publish_updates) {
    if (play_command_.weights_version > 0) {
      published_ = replica_.weights();
      counts_.published_updates = counts_.updates;
    }
    play_command_.weights_version = published_copies_.publish(published_, roles_.actors);
    if (actor_pool_) actor_pool_->load_weights(play_command_.weights_version);
  }
  if (!settings_.reanalyses()) return;
  if (play_command_.target_version == 0 ||
      counts_.updates - counts_.target_updates >= settings_.reanalyse.target_updates) {
    if (play_command_.target_version > 0) {
      target_ = replica_.weights();
      counts_.target_updates = counts_.updates;
    }
    play_command_.target_version = target_copies_.publish(target_, roles_.actors);
  }
}

void Rounds::send_play_commands() {
  if (roles_.rank() > 0 && !settings_.reanalyses()) return;
  if (roles_.rank() == 0 && play_command_.weights_version == 0) publish();
  const PhaseScope scope(Phase::replay);
  const std::vector<double>& changes = settings_.actor.temperature_changes;
  play_command_.temperature =
      settings_.actor.temperatures[std::ranges::upper_bound(changes, progress()) - changes.begin()];
  play_command_.updates = counts_.published_updates;
  std::vector commands(roles_.actors.size(), play_command_);
  const auto earned_by = [&](int64_t steps) {
    if (settings_.train.offline) return steps / settings_.reanalyse.moves;
    return static_cast<int64_t>(static_cast<double>(steps) * settings_.reanalyse.share /
                                (1 - settings_.reanalyse.share)) /
           settings_.reanalyse.moves;
  };
  // The reanalysis that feeds a window would replace the logged actions with an untrained
  // network's search before they had taught it anything.
  constexpr int64_t kUpdatesOfImitation = 300;
  const bool imitates_logs = settings_.replay.window > 0 && counts_.updates < kUpdatesOfImitation;
  for (int64_t number = earned_by(counts_.paced_steps);
       number < earned_by(counts_.env_steps) && replay_.size() > 0; ++number) {
    if (number % roles_.learners != roles_.rank()) continue;
    ReanalysisRequest request =
        draw_request(replay_, spec_.input, settings_.train.seed, number, settings_.reanalyse.moves);
    if (imitates_logs && replay_.is_logged(request.position)) continue;
    commands[number / roles_.learners % commands.size()].requests.push_back(std::move(request));
  }
  for (size_t i = 0; i < commands.size(); ++i)
    roles_.transport.send(roles_.actors[i], Tag::command, packed(commands[i]));
}

void Rounds::command_actors(CommandKind kind, const std::vector<StoredGame>& games) {
  for (size_t i = 0; i < roles_.actors.size(); ++i) {
    ActorCommand command{
        .command = kind, .env_steps = counts_.env_steps, .with_environments = !in_round_};
    if (!games.empty())
      command.games = to_columns(StoredGames{
          {games.begin() + roles_.first_game(i), games.begin() + roles_.first_game(i + 1)}});
    roles_.transport.send(roles_.actors[i], Tag::command, packed(command));
  }
  if (actor_pool_) actor_pool_->receive_command();
}

void Rounds::commit(MetricSums& round_sums) {
  --rounds_in_flight_;
  for (size_t i = 0; i < roles_.actors.size(); ++i) {
    const int actor = roles_.actors[i];
    const std::optional<std::string> bytes =
        roles_.transport.try_receive(actor, Tag::results, true);
    const PhaseScope scope(Phase::replay);
    if (!bytes && lost_actors_.insert(actor).second) {
      if (lost_actors_.size() == roles_.actors.size())
        throw Error(fmt::format(
            "rank {}, the last actor, has died. Resume from the last checkpoint", actor));
      if (roles_.rank() == 0)
        notify_(
            fmt::format("rank {}, an actor, has died; training goes on without its games", actor));
      replay_.cut_open_episodes([&](int game) {
        return game >= roles_.first_game(i) && game < roles_.first_game(i + 1);
      });
    }
    if (!bytes) continue;
    const auto results = unpacked<ActorResults>(*bytes);
    round_sums.result_bytes += static_cast<double>(bytes->size());
    round_sums.acting_seconds += results.seconds;
    for (const Revision& revision : results.reanalysed) {
      round_sums.reanalysed += static_cast<double>(revision.values.size());
      replay_.revise(revision);
    }
    for (const Episode& piece : results.pieces) {
      round_sums.add_piece(piece, settings_.self_play_search().simulations, counts_.updates);
      const Episode* whole = replay_.add(piece);
      if (whole == nullptr) continue;
      // These games' many short episodes would hide how well the agent plays.
      if (settings_.actor.is_explorer(whole->game) || settings_.actor.is_short(whole->game)) {
        ++round_sums.unscored_episodes;
        continue;
      }
      round_sums.add_episode(*whole, settings_.reward_offset());
      for (const std::string& warning : support_monitor_.inspect(*whole, spec_, round_sums))
        notify_(warning);
    }
  }
  replay_.trim();
}

void Rounds::add_to_counts(MetricSums round_sums) {
  Aggregated<double> sums(roles_.transport, roles_.learners, Aggregation::sum);
  std::array replay_totals{static_cast<double>(replay_.size()),
                           static_cast<double>(replay_.bytes()),
                           replay_.size() > 0 ? replica_.rows() : 0.0};
  sums.combine(replay_totals);
  const auto [replay_steps, replay_bytes, drawing_rows] = replay_totals;
  // Every learner must have the same losses, even if it has made no update.
  for (const std::string& name : replica_.loss_names()) round_sums.losses.try_emplace(name);
  if (roles_.learners > 1) {
    std::vector<NamedSum> named = round_sums.named();
    std::vector<double> values;
    for (const NamedSum& sum : named) values.push_back(sum.value);
    sums.combine(values);
    for (size_t i = 0; i < named.size(); ++i) named[i].value = values[i];
    round_sums = MetricSums::from_named(named);
  }
  metric_sums_ += round_sums;
  counts_.env_steps += static_cast<int64_t>(round_sums.steps);
  counts_.episodes += static_cast<int64_t>(round_sums.episodes + round_sums.unscored_episodes);
  counts_.replay_steps = static_cast<int64_t>(replay_steps);
  counts_.replay_bytes = static_cast<int64_t>(replay_bytes);
  counts_.drawing_rows = static_cast<int64_t>(drawing_rows);
}

void Rounds::drain() {
  if (rounds_in_flight_ == 0) return;
  if (roles_.rank() == 0) broadcast_step(Step::drain);
  MetricSums round_sums;
  while (rounds_in_flight_ > 0) commit(round_sums);
  add_to_counts(round_sums);
}

RunState Rounds::save(Checkpoints& checkpoints) {
  broadcast_step(Step::save, checkpoints.next_number());
  send_shard(replay_, roles_, checkpoints.next_number());
  RunState state{.games = std::vector<StoredGame>(roles_.games)};
  command_actors(CommandKind::save);
  for (size_t i = 0; i < roles_.actors.size(); ++i) {
    const std::optional<std::string> reply =
        roles_.transport.try_receive(roles_.actors[i], Tag::games, true);
    if (reply)
      std::ranges::move(from_columns<StoredGames>(*reply).games,
                        &state.games[roles_.first_game(i)]);
  }
  state.replays = collect_shards(roles_, checkpoints);
  const PhaseScope scope(Phase::checkpoint);
  state.training = {counts_, metric_sums_.named(), replica_.save()};
  if (counts_.published_updates != counts_.updates) state.published_weights = published_;
  state.target_weights = target_;
  state.averaged_weights = average_.weights();
  return state;
}

std::string Rounds::restore(RunState state, const Checkpoints& checkpoints) {
  broadcast_step(Step::restore);
  counts_ = state.training.counts;
  const auto are_counts = [&](const auto&... column) {
    return (is_count(counts_.*column.member) && ...);
  };
  const int64_t max_pending_steps = 128 * settings_.steps_per_round();
  require_stored(state.games.size() == roles_.games &&
                     std::apply(are_counts, RunCounts::columns()) &&
                     std::abs(counts_.env_steps - counts_.paced_steps) <= max_pending_steps,
                 "the counts");
  command_actors(CommandKind::restore, state.games);
  std::string restarted;
  for (const int actor : roles_.actors) restarted += roles_.transport.receive(actor, Tag::games);
  const std::string replicated = to_columns(std::exchange(state.training, {}));
  for (int learner = 0; learner < roles_.learners; ++learner) {
    roles_.transport.send(learner, Tag::shard, replicated);
    roles_.transport.send(learner, Tag::shard, restarted);
  }
  published_ = std::move(state.published_weights);
  target_ = std::move(state.target_weights);
  distribute_shards(settings_.replay, settings_.targets.lookahead(), roles_, checkpoints,
                    std::move(state.replays));
  receive_state();
  if (counts_.published_updates == counts_.updates) published_ = replica_.weights();
  average_.restore(std::move(state.averaged_weights), spec_.layout);
  require_stored(
      published_.fits(spec_.layout) && (!settings_.reanalyses() || target_.fits(spec_.layout)),
      "the actors' weights");
  return restarted;
}

void Rounds::receive_state() {
  auto state = from_columns<ReplicatedState>(roles_.transport.receive(0, Tag::shard));
  const std::string restarted = roles_.transport.receive(0, Tag::shard);
  counts_ = state.counts;
  metric_sums_ = MetricSums::from_named(state.metric_sums);
  replica_.restore(std::move(state.learner));
  replica_.set_inherited_updates(counts_.inherited_updates);
  receive_shard(replay_, roles_);
  require_stored(replay_.all_episodes([&](const Episode& episode) {
    return is_valid_episode(episode, spec_, samples_for(spec_, settings_.search));
  }),
                 "an episode");
  // The run may now have fewer games than it had.
  replay_.cut_open_episodes(
      [&](int game) { return game >= std::ssize(restarted) || restarted[game] != 0; });
  add_to_counts({});
}

Timings Rounds::stop() {
  drain();
  broadcast_step(Step::stop);
  command_actors(CommandKind::stop);
  return gather_timings(true);
}

Timings Rounds::gather_timings(bool last) {
  timings_.set({recording_.seconds(), pool_.size()}, last);
  Timings sum;
  for (const Timings& own : timings_.all(last)) {
    sum.threads += own.threads;
    for (size_t i = 0; i < sum.phases.size(); ++i) sum.phases[i] += own.phases[i];
  }
  return sum;
}

}  // namespace muzero
