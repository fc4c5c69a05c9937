#include "config/fields.h"

#include <algorithm>

#include "config/field_tables.h"
#include "core/text.h"

namespace muzero {
namespace {

std::vector<Field> env_fields(EnvSettings& s) {
  return {
      {"env.name",
       &s.name,
       {},
       "One that `muzero list` names, `gym:ID`, `spiel:GAME`, `py:FILE.py:FACTORY` or "
       "`LIBRARY.so`."},
      {"env.args",
       Arguments{&s.args},
       {},
       "Python: [keyword arguments](environments.md#arguments) for `gymnasium.make`, a factory or "
       "an OpenSpiel game. Set each as `env.args.NAME`."},
      {"env.max_steps",
       &s.max_steps,
       {0, 1e9},
       "Episodes are truncated after this many moves. 0 leaves it to the environment."},
      {"env.workers",
       &s.workers,
       {0, 4096},
       "Python: step the games in this many processes. 0 steps them in this one. Inferred settings "
       "give a slow environment some."},
      {"env.game", &s.game, {}, "Atari: the game, as its ROM is named."},
      {"env.rom_dir",
       &s.rom_dir,
       {},
       "Atari: the folder of ROMs. If empty, `$MUZERO_ROM_DIR`, or else `muzero/roms` in the "
       "user's cache."},
      {"env.frame_skip", &s.frame_skip, {1, 100}, "Atari: the frames that each action lasts."},
      {"env.frame_skip_max",
       &s.frame_skip_max,
       {0, 100},
       "Atari: unless 0, each action lasts from `frame_skip` to this many frames, at random."},
      {"env.max_pool",
       &s.max_pool,
       {},
       "Atari: take the pixelwise maximum of an action's last two frames, to remove flicker."},
      {"env.noop_max",
       &s.noop_max,
       {0, 1000},
       "Atari: games start with 1 to this many idle frames, and always with one."},
      {"env.sticky_actions", &s.sticky_actions, kShare,
       "Atari: the probability, each frame, that the previous action is repeated."},
      {"env.life_loss",
       &s.life_loss,
       {},
       "Atari: a lost life ends a training episode. Evaluation plays whole games."},
      {"env.press_fire",
       &s.press_fire,
       {},
       "Atari: press FIRE when a game or a life starts, in evaluation too, where an agent without "
       "noise could wait for ever."},
      {"env.clip_rewards",
       &s.clip_rewards,
       {},
       "Training sees only a reward's sign in Atari, and 1 for each merge in 2048. Evaluation "
       "reports the true score."},
      {"env.all_actions",
       &s.all_actions,
       {},
       "Atari: offer all 18 actions, and not just those that the game uses."},
      {"env.screen_size",
       &s.screen_size,
       {2, 256},
       "Atari: the side of the square that the screen is resized to."},
      {"env.screen_top",
       &s.screen_top,
       {0, 300},
       "Atari: the first row of the screen that is kept."},
      {"env.screen_bottom",
       &s.screen_bottom,
       {0, 300},
       "Atari: the row after the last that is kept. 0 keeps the rest."},
      {"env.color", choice(s.color, {"gray", "red", "rgb"}), {}, "Atari: the channels of a frame."},
      {"env.resize",
       choice(s.resize, {"area", "nearest"}),
       {},
       "Atari: average over each pixel's area, or take the pixel at its centre."},
      {"env.objects",
       &s.objects,
       {0, 1024},
       "Atari: unless 0, the agent sees no picture, but a table of up to this many "
       "[moving objects](atari.md#objects) that are found on the whole screen."},
      {"env.dataset",
       &s.dataset,
       {},
       "Maze: a `.zanj` file to take the mazes from. If empty, each episode gets a fresh one."},
      {"env.grid", &s.grid, {2, 256}, "Maze: the side of a fresh maze."},
      {"env.generator",
       choice(s.generator, maze::kGeneratorNames),
       {},
       "Maze: the algorithm that generates fresh mazes."},
      {"env.percolation", &s.percolation, {0.01, 1}, "Maze: the percolation generators' `p`."}};
}

std::vector<Field> actor_fields(ActorSettings& s, ComputeSettings& compute) {
  return {
      {"actor.games", &s.games, {1, 1e6}, "How many games are played at once, over all threads."},
      {"actor.simulations",
       &s.simulations,
       {0, 100'000},
       "Unless 0, self-play and reanalysis search with this many simulations. Evaluations and the "
       "trained agent use `search.simulations`."},
      {"actor.moves_per_round",
       &s.moves_per_round,
       {1, 10'000},
       "The moves that each game makes in a round."},
      {"actor.publish_updates", &s.publish_updates, kCount,
       "The actors get new weights at the end of a round once this many updates have passed."},
      {"actor.temperatures",
       &s.temperatures,
       {0, 1e3},
       "pUCT: moves are drawn in proportion to visits^(1/T), with these T in turn."},
      {"actor.temperature_changes", &s.temperature_changes, kShare,
       "The fractions of `train.env_steps` at which the next temperature starts."},
      {"actor.random_share", &s.random_share, kShare,
       "The probability that a move is made at random. Value targets do not look past such a move, "
       "except that a λ-return does if it turned out well."},
      {"actor.explorer_random_share", &s.explorer_random_share, kShare,
       "Unless 0, every fourth game is an explorer, whose `random_share` is at least this. The "
       "metrics leave its returns out."},
      {"actor.random_repeats",
       &s.random_repeats,
       {1, 1e6},
       "A random action is taken n times or more in a row with the probability 1 / n, up to this "
       "many."},
      {"actor.random_opening",
       &s.random_opening,
       {0, 1e9},
       "Each episode of self-play opens with from 0 to this many random moves. They are searched "
       "too, so the agent also learns positions that good play avoids."},
      {"actor.max_steps",
       &s.max_steps,
       {0, 1e9},
       "Unless 0, self-play truncates its episodes after this many moves. Evaluations go on to "
       "`env.max_steps`."},
      {"actor.short_episode_steps",
       &s.short_episode_steps,
       {0, 1e9},
       "Unless 0, three games in four truncate their episodes after this many moves. The metrics "
       "leave their returns out."},
      {"actor.backend",
       choice(compute.acting, {"auto", "simd", "torch"}),
       {},
       "The evaluator. `auto` is PyTorch on a GPU or in bfloat16, and otherwise SIMD."},
      {"actor.cuda_graph",
       &compute.cuda_graph,
       {},
       "PyTorch: give the recurrent step a fixed shape, and on CUDA replay it as a graph."},
      {"train.cuda_graph",
       &compute.learner_cuda_graph,
       {},
       "PyTorch: on CUDA, record a whole update once and replay it as a graph."}};
}

std::vector<Field> train_fields(TrainSettings& s, ComputeSettings& compute,
                                TargetSettings& targets) {
  return {
      {"train.env_steps", &s.env_steps, kCount,
       "The run stops after this many moves. Schedules are fractions of it."},
      {"train.open_ended",
       &s.open_ended,
       {},
       "A run with a time limit goes on past `train.env_steps`, until its time is up."},
      {"train.offline",
       &s.offline,
       {},
       "Learn [from logged episodes alone](offline.md). A step is then a logged position that is "
       "searched again, and any environment serves only for evaluations."},
      {"train.seed", &s.seed, kCountOrZero, "The seed of all the run's randomness."},
      {"train.threads",
       &compute.threads,
       {0, 4096},
       "0 takes every core. The weights depend on the count, so a run stores it."},
      {"train.device", &compute.device, {}, "`cpu`, `cuda` or `cuda:N`."},
      {"train.precision",
       choice(compute.precision, {"auto", "float32", "int16", "bfloat16"}),
       {},
       "The [precision](precision.md) of dense and convolution layers. `auto` is int16 where the "
       "processor is faster at it, and otherwise float32. A run stores the choice."},
      {"train.backend",
       choice(compute.learning, {"auto", "simd", "torch"}),
       {},
       "The learner. `auto` is PyTorch on a GPU or in bfloat16, and otherwise SIMD."},
      {"train.batch_size", &s.batch_size, {2, 1e6}, "The positions in each update."},
      {"train.updates_per_step",
       &s.updates_per_step,
       {1e-9, 1e3},
       "The updates for each move played."},
      {"train.warmup_steps", &s.warmup_steps, kCountOrZero,
       "The moves played before the first update."},
      {"train.discount", &targets.discount, kShare, "The discount factor for each move."},
      {"train.reward_offset",
       &s.reward_offset,
       {-1e30, 1e30},
       "With one player, a reward that every move earns, and that the network's rewards and values "
       "leave out. Scores still include it, and the best policy is the same."},
      {"train.offset_steps", &s.offset_steps, kCountOrZero,
       "Unless 0, only an episode's first this many moves earn `reward_offset`. Give the length of "
       "episodes that always terminate after the same number of moves."},
      {"train.unroll_steps",
       &targets.unroll_steps,
       {1, 100},
       "How far the model is unrolled in training."},
      {"train.td_steps",
       &targets.td_steps,
       {1, 1e6},
       "The n of n-step value targets, which bootstrap from the search's value."},
      {"train.td_lambda", &targets.td_lambda, kShare,
       "Below 1, value targets are λ-returns, which mix the n-step values up to `td_steps`."},
      {"train.root_weight",
       &targets.root_weight,
       {0, 1e3},
       "The weight of the losses at the first position. Each unrolled step has 1 / "
       "`unroll_steps`."},
      {"train.value_weight",
       &targets.loss_weights.value,
       {0, 1e3},
       "The weight of the value loss, relative to the policy loss."},
      {"train.reward_weight",
       &targets.loss_weights.reward,
       {0, 1e3},
       "The weight of the reward loss, relative to the policy loss."},
      {"train.consistency_weight",
       &targets.loss_weights.consistency,
       {0, 1e3},
       "The weight of the consistency loss, with `network.projector` or `network.match_latents`."},
      {"train.td_shrink_updates", &targets.td_shrink_updates, kCountOrZero,
       "Unless 0, a position's `td_steps` shrinks by one each time it ages by this many updates."},
      {"train.search_value_after", &targets.search_value_after, kCountOrZero,
       "Unless 0, from this update on, old positions take the search's value as their target."},
      {"train.search_value_age", &targets.search_value_age, kCountOrZero,
       "The age, in updates, from which `search_value_after` counts a position as old."},
      {"train.symmetries",
       &targets.symmetries,
       {},
       "Rotate or mirror each sampled position at random, as its game allows."},
      {"train.augment_shift",
       &targets.augment_shift,
       {0, 100},
       "Shift each sampled image by up to this many pixels."},
      {"train.augment_intensity",
       &targets.augment_intensity,
       {0, 0.5},
       "The standard deviation of a random factor on each sampled image's brightness."}};
}

std::vector<Field> optimizer_fields(OptimizerSettings& s) {
  return {
      {"optimizer.name",
       choice(s.name, {"adam", "adamw", "sgd", "muon"}),
       {},
       "The optimiser. The first three are as PyTorch defines them. `muon` is Muon for the hidden "
       "layers' weights, and AdamW for the rest."},
      {"optimizer.learning_rate", &s.learning_rate, kPositive,
       "The learning rate at the start of the schedule."},
      {"optimizer.schedule",
       choice(s.schedule, {"constant", "linear", "cosine", "exponential"}),
       {},
       "How the rate falls over `train.env_steps`."},
      {"optimizer.final_factor", &s.final_factor, kShare,
       "The final learning rate, as a fraction of the first."},
      {"optimizer.warmup", &s.warmup, kShare,
       "The rate rises from zero over the updates that this fraction of `train.env_steps` earns."},
      {"optimizer.warmup_from",
       choice(s.warmup_from, {"first_update", "first_step"}),
       {},
       "Where the warm-up starts. With `first_step` it also spans the moves before any update."},
      {"optimizer.weight_decay",
       &s.weight_decay,
       {0, 10},
       "The weight decay, which applies to every parameter."},
      {"optimizer.momentum", &s.momentum, {0, 0.9999}, "SGD's momentum, or Adam's β₁."},
      {"optimizer.beta2", &s.beta2, {0, 0.99999}, "Adam's β₂."},
      {"optimizer.average_share", &s.average_share, kShare,
       "Unless 0, the weights that are evaluated and saved are a running average over about this "
       "share of the updates so far."},
      {"optimizer.clip_norm", &s.clip_norm, kNotNegative,
       "Gradients are clipped to this norm. 0 turns clipping off."}};
}

std::vector<Field> other_fields(Settings& s) {
  return {
      {"replay.capacity", &s.replay.capacity, {1, 1e12}, "The most positions kept."},
      {"replay.memory_mb",
       &s.replay.memory_mb,
       {1e-3, 1e12},
       "Above this many megabytes the oldest positions are evicted early. Episodes in progress "
       "always stay."},
      {"replay.priority_exponent",
       &s.replay.priority_exponent,
       {0, 4},
       "Positions are drawn in proportion to their value's error to this power. 0 is uniform."},
      {"replay.importance_exponent", &s.replay.importance_exponent, kShare,
       "The importance-sampling exponent: how fully the loss corrects for the priorities."},
      {"replay.importance_rises",
       &s.replay.importance_rises,
       {},
       "Anneal `importance_exponent` linearly to 1 over `train.env_steps`."},
      {"replay.window",
       &s.replay.window,
       {0, 1e12},
       "Unless 0, the learner draws only from this many positions that were searched last, in "
       "self-play or reanalysis, so that its targets are fresh."},
      {"reanalyse.share",
       &s.reanalyse.share,
       {0, 0.9999},
       "The share of all searches that refresh a stored position's policy and value."},
      {"reanalyse.moves",
       &s.reanalyse.moves,
       {1, 10'000},
       "How many consecutive moves of an episode are reanalysed together. A stretch that its "
       "episode's end cuts short still counts in full towards `share`."},
      {"reanalyse.imitation", &s.replay.imitation, kShare,
       "The share of a reanalysed logged position's policy target that stays on the logged action. "
       "With 1, which an offline run has by default, only the search improves on the log."},
      {"reanalyse.target_updates", &s.reanalyse.target_updates, kCount,
       "The updates between refreshes of the target network, and of the bootstrap values of "
       "truncated logged episodes."},
      {"cluster.learners",
       &s.cluster.learners,
       {1, 4096},
       "Under MPI, the ranks that learn. The others act."},
      {"cluster.lag",
       &s.cluster.lag,
       {0, 64},
       "Under MPI, the rounds by which the actors may run ahead of the learners."},
      {"cluster.timeout",
       &s.cluster.timeout,
       {1, 1e6},
       "The seconds after which a rank that is silent, or finishes no step, ends the job."},
      {"eval.episodes",
       &s.eval.episodes,
       {0, 1e6},
       "The episodes in each evaluation, during training and at its end. With 0, the best weights "
       "are judged by self-play."},
      {"eval.every_steps", &s.eval.every_steps, kCountOrZero,
       "The moves between evaluations. 0 is a tenth of `train.env_steps`."},
      {"eval.max_steps",
       &s.eval.max_steps,
       {0, 1e9},
       "Unless 0, evaluations during training stop an episode after this many moves."},
      {"eval.opponent",
       &s.eval.opponent,
       {},
       "Who takes the other seats in a game: `random`, `perfect`, `mcts:N` or `self`. Also the "
       "default of `muzero eval`."},
      {"eval.ladder",
       &s.eval.ladder,
       {},
       "In a game, evaluations also play ever stronger `mcts:N` opponents, and the weights that "
       "were kept at about half the steps."},
      {"metrics.every_steps", &s.metrics_every_steps, kCountOrZero,
       "The moves between lines of metrics. 0 is a two-hundredth of `train.env_steps`."},
      {"checkpoint.seconds", &s.checkpoint_seconds, kNotNegative, "The time between checkpoints."},
      {"checkpoint.keep_steps", &s.keep_steps, kCountOrZero,
       "Unless 0, the weights are kept each time that this many more moves have been played."}};
}

void require(bool holds, const std::string& problem) {
  if (!holds) throw InputError(problem);
}

bool names_a_device(const std::string& name) {
  return name == "cpu" || name == "cuda" ||
         (name.starts_with("cuda:") && name.size() > 5 && name.size() < 8 &&
          name.find_first_not_of("0123456789", 5) == std::string::npos);
}

}  // namespace

std::vector<Field> fields_of(Settings& s) {
  std::vector<Field> all;
  for (const std::vector<Field>& section :
       {env_fields(s.env), network_fields(s.network), search_fields(s.search),
        actor_fields(s.actor, s.compute), train_fields(s.train, s.compute, s.targets),
        optimizer_fields(s.optimizer), other_fields(s)}) {
    all.insert(all.end(), section.begin(), section.end());
  }
  return all;
}

void check_consistency(const Settings& s) {
  require(s.env.frame_skip_max == 0 || s.env.frame_skip_max >= s.env.frame_skip,
          "env.frame_skip_max must be 0, or at least env.frame_skip");
  require(s.env.objects != 1, "env.objects must be 0 for a picture, or at least 2");
  const std::vector<double>& bounds = s.search.value_bounds;
  require(bounds.empty() || (bounds.size() == 2 && bounds[0] < bounds[1]),
          "search.value_bounds must be empty, or a lower and a higher number");
  require(s.actor.temperatures.size() == s.actor.temperature_changes.size() + 1,
          "actor.temperatures must have one more entry than actor.temperature_changes");
  require(std::ranges::is_sorted(s.actor.temperature_changes),
          "actor.temperature_changes must rise");
  require(s.train.reward_offset == 0 || s.train.offset_steps > 0 || s.targets.discount < 1,
          "with a train.discount of 1, train.reward_offset needs train.offset_steps");
  require(s.train.reward_offset == 0 || !s.network.real_rules,
          "train.reward_offset cannot go with network.real_rules");
  require(names_a_device(s.compute.device),
          fmt::format("train.device must be cpu, cuda or cuda:N, and is '{}'", s.compute.device));
  require(s.compute.precision != Precision::bfloat16 || s.compute.learning != Backend::simd,
          "train.precision = bfloat16 needs PyTorch: set train.backend to auto");
}

}  // namespace muzero
