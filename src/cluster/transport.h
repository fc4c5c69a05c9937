#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace muzero {

/// The kind of a message. Each sender has a separate queue for each kind.
enum class Tag : uint8_t {
  heartbeat,
  greeting,
  command,
  results,
  games,
  shard,
  aggregate,
  weights,
  target_weights,
  timings,
  trace,
  table,
  count
};

/// Sends messages between ranks. Messages with the same sender and tag arrive in order. Any thread
/// may call it.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Returns at once, and the transfer continues in the background.
  virtual void send(int to, Tag tag, std::string bytes) = 0;
  /// Returns the next message. The result is empty if none has arrived and `wait` is false, or if
  /// the sender has died and the job can continue without it.
  virtual std::optional<std::string> try_receive(int from, Tag tag, bool wait) = 0;
  /// Waits for the next message, and throws if the sender has died.
  std::string receive(int from, Tag tag);
};

/// Makes transports for ranks that are threads of this process. A run without MPI has just one.
std::vector<std::unique_ptr<Transport>> local_transports(int size);

/// This process as a rank of an MPI job.
class Job : public Transport {
 public:
  /// This rank's index among the ranks on its machine, and the number of those ranks.
  virtual std::pair<int, int> place_on_machine() const = 0;
  /// Sets the timeout. From now on the job ends if a rank is silent or does no work for `seconds`,
  /// or if one of the first `learners` ranks dies.
  virtual void watch(int learners, double seconds) = 0;
  /// Marks the end of start-up, during which a rank may do no work for ten times the timeout.
  virtual void started() = 0;
  /// Leaves the job, after waiting for the messages that are still being sent.
  virtual void leave() = 0;
  /// Prints the message and ends every rank of the job.
  [[noreturn]] virtual void abort(const std::string& message, int status) = 0;
};

/// What the MPI module exports.
struct MpiModule {
  std::unique_ptr<Job> (*join)();
};

/// Whether mpirun or srun started this process as one of several.
bool launched_as_rank();
/// Loads the MPI module and initialises MPI. A process may join one job after another.
std::unique_ptr<Job> join_job();

}  // namespace muzero
