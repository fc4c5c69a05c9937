#pragma once

// What learners and actors send each other. All ranks run one build, so these are never stored.

#include "core/bytes.h"
#include "core/trace.h"
#include "replay/episode.h"
#include "replay/revision.h"

namespace muzero {

enum class CommandKind : uint8_t { play, save, restore, stop };

/// Consecutive stored positions, to be searched again.
struct ReanalysisRequest {
  int64_t position = 0;  // the first position's index
  int moves = 1;
  uint64_t number = 0;  // selects the searches' random streams
  Episode recent;       // the frames that the network sees, ending on the last position

  template <class Archive>
  void transfer(Archive& archive) {
    archive(position, moves, number);
    recent.transfer(archive);
  }
};

template <class Archive, class Item>
void transfer_list(Archive& archive, std::vector<Item>& items) {
  uint64_t count = items.size();
  archive(count);
  if constexpr (std::is_same_v<Archive, ByteReader>)
    require_stored(count <= archive.bytes_left() / sizeof count, "a list");
  items.resize(count);
  for (Item& item : items) item.transfer(archive);
}

template <class Message>
std::string packed(Message& message) {
  ByteWriter writer;
  message.transfer(writer);
  return writer.bytes();
}

template <class Message>
Message unpacked(std::string_view bytes) {
  Message message;
  ByteReader reader(bytes);
  message.transfer(reader);
  return message;
}

/// A message from a learner to an actor rank. If the sender is not the first learner, the actor
/// reads only `requests`.
struct ActorCommand {
  CommandKind command = CommandKind::play;
  double temperature = 1;
  int64_t weights_version = 0, target_version = 0;
  int64_t updates = 0;  // how many updates the actors' weights have had
  int64_t env_steps = 0;
  /// Whether `save` includes the environments. It is false after a failed round, when they are
  /// ahead of the replay.
  bool with_environments = true;
  std::vector<ReanalysisRequest> requests = {};
  /// For `restore`, this holds the rank's serialised StoredGames.
  std::string games = {};

  template <class Archive>
  void transfer(Archive& archive) {
    archive(command, temperature, weights_version, target_version, updates, env_steps,
            with_environments, games);
    transfer_list(archive, requests);
  }
};

/// What an actor rank produced in one round, for one learner.
struct ActorResults {
  std::vector<Episode> pieces;
  std::vector<Revision> reanalysed;
  double seconds = 0;

  template <class Archive>
  void transfer(Archive& archive) {
    transfer_list(archive, pieces);
    transfer_list(archive, reanalysed);
    archive(seconds);
  }
};

/// How a rank has spent its threads' time.
struct Timings {
  PhaseSeconds phases{};
  int64_t threads = 0;
};

}  // namespace muzero
