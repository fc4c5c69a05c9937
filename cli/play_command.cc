#include <unistd.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "core/table.h"
#include "core/text.h"
#include "env/display.h"

namespace muzero::cli {
namespace {

struct Output {
  std::ostream& stream;
  int descriptor;
};

std::string signed_text(double value) {
  return (value >= 0 ? "+" : "") + fmt::format("{:.2f}", value);
}

/// The moves that the search liked best, its choice first.
std::string search_table(const Match& match, const SearchResult& result) {
  constexpr size_t kMostShown = 7;
  std::vector<int> edges(result.visits.size());
  std::iota(edges.begin(), edges.end(), 0);
  std::erase_if(edges,
                [&](int edge) { return result.visits[edge] == 0 && result.policy[edge] <= 0; });
  std::ranges::stable_sort(edges, std::greater(), [&](int edge) {
    return std::tuple(edge == result.action, result.visits[edge], result.policy[edge]);
  });
  edges.resize(std::min(edges.size(), kMostShown));
  Table table{{"  visits", "value", "policy", "move"}};
  for (const int edge : edges) {
    table.push_back({fmt::to_string(result.visits[edge]),
                     result.visits[edge] > 0 ? signed_text(result.q[edge]) : "",
                     fmt::format("{:.0f}%", 100 * result.policy[edge]),
                     match.name_of(match.turn_of(result, edge))});
  }
  return format_table(table);
}

double best_other_score(const Match& match, int seat) {
  double best = -INFINITY;
  for (int player = 0; player < match.spaces().players; ++player) {
    if (player != seat) best = std::max(best, match.score(player));
  }
  return best;
}

/// A game between a person and the agent, which takes all the other seats.
class InteractiveGame {
 public:
  InteractiveGame(Match& match, int seat, Output out) : match_(match), seat_(seat), out_(out) {}

  void play() {
    out_.stream << "You move " << kSeatNames.at(seat_) << ". Type a move, or hint, undo or quit.\n";
    for (bool playing = true; playing;) {
      while (!match_.over() && match_.position().player != seat_) let_agent_move();
      out_.stream << '\n' << position_text(match_, out_.descriptor);
      if (match_.over()) out_.stream << outcome_text() << '\n';
      playing = take_turn();
    }
  }

 private:
  void let_agent_move() {
    const SearchResult& result = match_.think();
    const Match::Turn turn = match_.chosen_turn(result);
    out_.stream << "The agent plays " << match_.name_of(turn) << ". Values are from its side:\n"
                << search_table(match_, result);
    match_.play(turn);
  }

  std::string outcome_text() const {
    const double lead = match_.score(seat_) - best_other_score(match_, seat_);
    if (lead > 0) return "You win.";
    if (lead < 0) return "The agent wins.";
    return "It is a draw.";
  }

  std::vector<std::pair<std::string, int>> legal_moves() const {
    std::vector<std::pair<std::string, int>> moves;
    for (int action = 0; !match_.over() && action < match_.spaces().actions; ++action) {
      if (match_.position().legal[action] != 0)
        moves.emplace_back(match_.name_of({seat_, action, {}}), action);
    }
    return moves;
  }

  std::string prompt() const {
    constexpr size_t kMostListed = 40;
    if (match_.over()) return "undo or quit: ";
    std::vector<std::string> names;
    for (const auto& [name, action] : legal_moves()) names.push_back(name);
    if (names.size() > kMostListed) {
      names.resize(kMostListed);
      names.emplace_back("…");
    }
    return "Your move (" + join(names, " ") + "): ";
  }

  bool undo() {
    for (size_t moves = match_.turns().size(); moves-- > 0;) {
      if (match_.turns()[moves].player != seat_) continue;
      match_.take_back_to(moves);
      return true;
    }
    out_.stream << "You have no move to undo.\n";
    return false;
  }

  /// Asks until the position changes. Returns false if the person quits.
  bool take_turn() {
    for (std::string line; out_.stream << prompt() << std::flush && std::getline(std::cin, line);) {
      if (isatty(STDIN_FILENO) == 0) out_.stream << printable(trimmed(line)) << '\n';
      line = trimmed(line);
      for (const auto& [name, action] : legal_moves()) {
        if (name != line) continue;
        match_.play({seat_, action, {}});
        return true;
      }
      const auto abbreviates = [&](std::string_view word) {
        return !line.empty() && word.starts_with(line);
      };
      if (abbreviates("quit")) return false;
      if (abbreviates("undo")) {
        if (undo()) return true;
      } else if (abbreviates("hint") && !match_.over()) {
        const SearchResult& result = match_.think();
        out_.stream << "The agent would play " << match_.name_of(match_.chosen_turn(result))
                    << ". Values are from your side:\n"
                    << search_table(match_, result);
      } else if (!line.empty()) {
        out_.stream << "'" << printable(line)
                    << "' is not a legal move here, nor hint, undo or quit.\n";
      }
    }
    out_.stream << '\n';
    return false;
  }

  Match& match_;
  int seat_;
  Output out_;
};

/// Shows the agent playing alone. A terminal gets an animation, and a pipe gets every position at
/// once.
void watch(Match& match, std::optional<double> speed, Output out) {
  const bool live = isatty(out.descriptor) != 0;
  const std::chrono::duration<double> pause(
      1 / speed.value_or(default_moves_per_second(match.environment(), 0)));
  double score = 0;
  const auto show = [&](const std::string& caption) {
    std::string page = position_text(match, out.descriptor) + caption + '\n';
    // Clearing the ends of lines, and not the screen, keeps it from flickering.
    for (size_t at = 0; live && (at = page.find('\n', at)) != std::string::npos; at += 4)
      page.insert(at, "\033[K");
    out.stream << (live ? "\033[H" + page + "\033[J" : page) << std::flush;
  };
  while (!match.over()) {
    const auto next = std::chrono::steady_clock::now() + pause;
    const SearchResult& result = match.think();
    const Match::Turn turn = match.chosen_turn(result);
    show(fmt::format("Move {}: {}; value {}; return so far {:g}", match.turns().size() + 1,
                     match.name_of(turn), signed_text(result.target_value), score));
    match.play(turn);
    score += match.position().outcome.rewards[0];
    if (live) std::this_thread::sleep_until(next);
  }
  show(fmt::format("The episode ends after {} moves, with a return of {:g}.", match.turns().size(),
                   score));
}

}  // namespace

int play_command(const PlayArguments& arguments) {
  const auto [snapshot, source] = arguments.open_agent();
  const int seat =
      static_cast<int>(std::ranges::find(kSeatNames, arguments.seat) - kSeatNames.begin());
  if (source.spaces.players > 1 && seat >= source.spaces.players)
    throw InputError(
        fmt::format("a game of {} players has no {} seat", source.spaces.players, arguments.seat));
  const LoadedAgent agent(snapshot, arguments.threads.value_or(0));
  Match match(agent, source, Purpose::evaluation, arguments.seed, arguments.move_budget());
  // Python's own handler would wait for the line being typed.
  std::signal(SIGINT, SIG_DFL);
  const Output out =
      arguments.json ? Output{std::cerr, STDERR_FILENO} : Output{std::cout, STDOUT_FILENO};
  // Only a move that is a single number has a name to type.
  const bool interactive = source.spaces.players > 1 && source.spaces.action_vector_size() == 0;
  if (interactive) {
    InteractiveGame(match, seat, out).play();
  } else {
    watch(match, arguments.speed, out);
  }
  if (!arguments.json) return 0;
  std::vector<std::string> moves;
  for (const Match::Turn& turn : match.turns()) moves.push_back(match.name_of(turn));
  print_json({{"moves", moves},
              {"finished", match.over()},
              {"return", interactive ? best_other_score(match, seat) : match.score(0)}});
  return 0;
}

}  // namespace muzero::cli
