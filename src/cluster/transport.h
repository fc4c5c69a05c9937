#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace muzero {

enum class Tag : uint8_t {
  heartbeat,
  greeting,
  order,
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

/// Messages between ranks. Those of one sender and tag arrive in order. Any thread may call it.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Returns at once, and the transfer goes on meanwhile.
  virtual void send(int to, Tag tag, std::string bytes) = 0;
  /// Nothing if the sender has died and the job can do without it, or if none has come and not
  /// `wait`.
  virtual std::optional<std::string> try_receive(int from, Tag tag, bool wait) = 0;
  std::string receive(int from, Tag tag);
};

/// Ranks that are threads of this process. A lone process is one such rank.
std::vector<std::unique_ptr<Transport>> local_transports(int size);

/// This process as a rank of an MPI job.
class Job : public Transport {
 public:
  /// This rank's number among those on its machine, and their count.
  virtual std::pair<int, int> place_on_machine() const = 0;
  /// From now on the job ends if a rank is silent or does no work for this long, or a learner dies.
  virtual void watch(int learners, double seconds) = 0;
  /// Starting up may take ten times as long. This says that it is over.
  virtual void started() = 0;
  /// Waits for what is still being sent.
  virtual void leave() = 0;
  [[noreturn]] virtual void abort(const std::string& message, int status) = 0;
};

struct MpiModule {
  std::unique_ptr<Job> (*join)();
};

/// Whether mpirun or srun started this process as one of several.
bool launched_as_rank();
std::unique_ptr<Job> join_job();

}  // namespace muzero
