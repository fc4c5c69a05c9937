#include "replay/episode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/codec.h"

namespace muzero {
namespace {

constexpr std::array kFloatColumns{&Episode::rewards,       &Episode::policies,
                                   &Episode::samples,       &Episode::action_vectors,
                                   &Episode::player_values, &Episode::player_advantages};

}  // namespace

void Episode::add(Move move, std::span<const uint8_t> frame, std::span<const float> policy,
                  std::span<const uint8_t> legal, std::span<const float> sampled,
                  std::span<const float> action_vector) {
  samples.insert(samples.end(), sampled.begin(), sampled.end());
  action_vectors.insert(action_vectors.end(), action_vector.begin(), action_vector.end());
  append_compressed(frame, frames);
  move.frame_end = frames.size();
  moves.push_back(move);
  policies.insert(policies.end(), policy.begin(), policy.end());
  for (size_t action = 0; action < legal.size(); ++action) {
    if (action % 8 == 0) legal_bits.push_back(0);
    if (legal[action] != 0) legal_bits.back() |= 1 << action % 8;
  }
}

void Episode::add_rewards(int players, float movers_reward) {
  const int mover = moves[rewards.size() / players].player;
  for (int player = 0; player < players; ++player)
    rewards.push_back(player == mover ? movers_reward : -movers_reward);
}

void Episode::add_rewards(int players, const Outcome& outcome) {
  for (int player = 0; player < players; ++player) rewards.push_back(outcome.reward(player));
}

PerPlayer Episode::rewards_from_mover(int move) const {
  const std::span<const float> by_seat = entries_of(rewards, move);
  PerPlayer rotated{};
  std::ranges::rotate_copy(by_seat, by_seat.begin() + moves[move].player, rotated.begin());
  return rotated;
}

Episode Episode::excerpt(int first, int end) const {
  const uint64_t begin = first > 0 ? moves[first - 1].frame_end : 0;
  const size_t mask_bytes = legal_bits.size() / moves.size();
  const size_t dimensions = action_vectors.size() / moves.size();
  Episode part{
      .moves = {moves.data() + first, moves.data() + end},
      .frames = frames.substr(begin, moves[end - 1].frame_end - begin),
      .legal_bits = {legal_bits.data() + first * mask_bytes, legal_bits.data() + end * mask_bytes},
      .action_vectors = {action_vectors.data() + first * dimensions,
                         action_vectors.data() + end * dimensions}};
  for (Move& move : part.moves) move.frame_end -= begin;
  return part;
}

void Episode::append(const Episode& piece) {
  for (Move move : piece.moves) {
    move.frame_end += frames.size();
    moves.push_back(move);
  }
  frames += piece.frames;
  for (const auto column : kFloatColumns)
    (this->*column).insert((this->*column).end(), (piece.*column).begin(), (piece.*column).end());
  last_frame = piece.last_frame;
  legal_bits.insert(legal_bits.end(), piece.legal_bits.begin(), piece.legal_bits.end());
  ending = piece.ending;
  final_value = piece.final_value;
  final_values = piece.final_values;
  final_player = piece.final_player;
}

void Episode::cut_short() {
  const size_t kept = moves.size() - 1;
  const std::span<const float> last_values = entries_of(player_values, length() - 1);
  final_values.assign(last_values.begin(), last_values.end());
  for (const auto column : kFloatColumns)
    (this->*column).resize((this->*column).size() / moves.size() * kept);
  legal_bits.resize(legal_bits.size() / moves.size() * kept);
  ending = Ending::truncated;
  final_value = moves.back().value;
  final_player = moves.back().player;
  moves.pop_back();
  frames.resize(moves.empty() ? 0 : moves.back().frame_end);
}

void Episode::read_frame(int move, std::span<uint8_t> frame) const {
  if (move == length()) {
    decompress(last_frame, frame);
    return;
  }
  const uint64_t begin = move > 0 ? moves[move - 1].frame_end : 0;
  decompress(std::string_view(frames).substr(begin, moves[move].frame_end - begin), frame);
}

void Episode::read_legal(int move, std::span<uint8_t> legal) const {
  const uint8_t* bits = &legal_bits[move * ((legal.size() + 7) / 8)];
  for (size_t action = 0; action < legal.size(); ++action)
    legal[action] = bits[action / 8] >> action % 8 & 1;
}

bool Episode::allows_all(int actions) const {
  size_t allowed = 0;
  for (const uint8_t bits : legal_bits) allowed += std::popcount(bits);
  return allowed == moves.size() * actions;
}

void Episode::revise(int move, float value, std::span<const float> policy,
                     std::span<const float> sampled) {
  moves[move].value = value;
  if (logged()) moves[move].reanalysed = true;
  std::ranges::copy(policy, policies.data() + move * policy.size());
  std::ranges::copy(sampled, samples.data() + move * sampled.size());
  moves[move].off_policy =
      static_cast<uint8_t>(Move::kWhollyOffPolicy * (1 - agreement_with_search(move)));
  // The value past a time limit is never searched again, so targets now stop short of it.
  if (ending == Ending::truncated && move + 1 == length()) moves[move].explored = true;
}

void Episode::favour_action_taken(int move, float share) {
  const size_t edges = policy(move).size();
  const std::span shares(&policies[move * edges], edges);
  size_t edge = moves[move].action;
  if (!samples.empty()) {
    // The action takes the place of the sample that the search liked least.
    edge = std::ranges::min_element(shares) - shares.begin();
    const std::array discrete{static_cast<float>(moves[move].action)};
    const std::span<const float> taken =
        action_vectors.empty() ? std::span<const float>(discrete) : action_vector(move);
    std::ranges::copy(taken, &samples[(move * edges + edge) * taken.size()]);
    shares[edge] = 0;
  }
  const float total = std::reduce(shares.begin(), shares.end());
  for (float& other : shares) other *= total > 0 ? (1 - share) / total : 0;
  shares[edge] += total > 0 ? share : 1;
}

void Episode::revise_players(int move, std::span<const float> values,
                             std::span<const float> advantages) {
  std::ranges::copy(values, player_values.data() + move * values.size());
  std::ranges::copy(advantages, player_advantages.data() + move * advantages.size());
}

void Episode::shrink_to_fit() {
  moves.shrink_to_fit();
  frames.shrink_to_fit();
  for (const auto column : kFloatColumns) (this->*column).shrink_to_fit();
  legal_bits.shrink_to_fit();
}

size_t Episode::bytes() const {
  size_t floats = 0;
  for (const auto column : kFloatColumns) floats += (this->*column).size();
  return sizeof(Episode) + moves.size() * sizeof(Move) + frames.size() + floats * sizeof(float) +
         last_frame.size() + legal_bits.size();
}

double Episode::score() const {
  double total = 0;
  for (size_t at = 0; at < rewards.size(); at += players()) total += rewards[at];
  return total;
}

}  // namespace muzero
