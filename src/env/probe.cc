#include "env/probe.h"

#include <algorithm>

#include "core/bytes.h"
#include "core/text.h"

namespace muzero {
namespace {

constexpr int kComparedMoves = 30;

/// One game, from wherever it stands.
struct Trial {
  explicit Trial(const EnvironmentSource& source)
      : environment(source.make(1, Purpose::training)), now(source.spaces) {
    environment->reset(0, 1, now);
  }

  std::string play(int moves) {
    Random random(0, Stream::check);
    ByteWriter record;
    for (; moves > 0 && !now.outcome.ended(); --moves) {
      const int action = random_legal_action(now.legal, random);
      environment->step({&action, 1}, {&now, 1});
      record(now.frame, now.outcome.rewards);
    }
    return record.bytes();
  }

  std::unique_ptr<Environment> environment;
  TimeStep now;
};

}  // namespace

void play_at_random(const EnvironmentSource& source, int moves,
                    const std::function<void(const TimeStep&)>& see) {
  constexpr int kGames = 4;
  const int games = (kGames + source.group - 1) / source.group * source.group;
  const std::unique_ptr<Environment> environment = source.make(games, Purpose::training);
  std::vector<TimeStep> steps(games, TimeStep(source.spaces));
  std::vector<int> actions(games);
  Random random(0, Stream::check);
  for (int made = 0; made < moves; made += games) {
    for (int i = 0; i < games; ++i) {
      if (made == 0 || steps[i].outcome.ended()) {
        environment->reset(i, random.next(), steps[i]);
        if (!steps[i].starting) see(steps[i]);
      }
      actions[i] = random_legal_action(steps[i].legal, random);
    }
    environment->step(actions, steps);
    std::ranges::for_each(steps, see);
  }
}

std::vector<std::string> examine(const EnvironmentSource& source) {
  constexpr int kMoves = 1000;
  bool ended = false;
  bool paid = false;
  bool zero_sum = true;
  play_at_random(source, kMoves, [&](const TimeStep& step) {
    const auto [first, second] = step.outcome.rewards;
    ended = ended || step.outcome.ended();
    paid = paid || first != 0 || second != 0;
    zero_sum = zero_sum && (source.spaces.players == 1 || first == -second);
  });
  std::vector<std::string> findings;
  if (!ended)
    findings.emplace_back("no episode ended in random play; env.max_steps sets a time limit");
  if (!paid)
    findings.emplace_back("random play earned no reward, so learning may be slow to start");
  if (!zero_sum)
    findings.emplace_back("the players' rewards do not add up to zero, as the search assumes");

  Trial original(source);
  Trial copy(source);
  if (original.play(1) != copy.play(1) ||
      Trial(source).play(kComparedMoves) != Trial(source).play(kComparedMoves)) {
    findings.emplace_back("one seed gave two different episodes, so runs will not repeat");
  }
  original.play(3);
  const std::optional<std::string> state = original.environment->save(0);
  if (!state) {
    findings.emplace_back(
        "it cannot save its state, so a resume cuts the episodes in progress short");
    return findings;
  }
  copy.environment->restore(0, *state);
  copy.now = original.now;
  if (copy.play(kComparedMoves) != original.play(kComparedMoves)) {
    findings.emplace_back(
        "a restored state went on differently, so its saved state misses something");
  }
  return findings;
}

}  // namespace muzero
