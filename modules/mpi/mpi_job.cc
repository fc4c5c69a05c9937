// One thread makes every MPI call, so that transfers go on while the others work, and so that a
// rank notices a silent peer whatever else it is doing. It polls: MPI's own waits take a whole
// core.

#include <mpi.h>
#include <unistd.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <list>
#include <thread>
#include <utility>

#include "cluster/mailbox.h"
#include "core/text.h"
#include "core/trace.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr double kHeartbeatSeconds = 0.5;
/// The tag of the message that a rank sends when it leaves the job normally.
constexpr int kLeaveTag = static_cast<int>(Tag::count);

/// A message that is being sent to or received from `peer`.
struct Transfer {
  int peer, tag;
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct Peer {
  Stopwatch since_last_message;
  bool gone = false;  // it has left or died
};

bool some_rank_died = false;

void finish_mpi() {
  if (some_rank_died) {
    // Across machines, MPI_Finalize may wait for ever for a dead rank. The work is already done,
    // so exit if it takes long.
    std::thread([] {
      std::this_thread::sleep_for(std::chrono::seconds(3));
      _exit(0);
    }).detach();
  }
  int finished = 0;
  MPI_Finalized(&finished);
  if (finished == 0) MPI_Finalize();
}

/// MPI can start only once, so it runs until the process exits. The user may have started it.
void start_mpi() {
  int started = 0;
  int thread_support = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_support);
    std::atexit(finish_mpi);
  }
  MPI_Query_thread(&thread_support);
  if (thread_support < MPI_THREAD_SERIALIZED) throw Error("this MPI has no support for threads");
}

/// Implements Job on MPI, with heartbeats that detect ranks that have stopped.
class MpiJob final : public Job {
 public:
  MpiJob() {
    start_mpi();
    // A communicator of its own keeps this job's messages from an earlier job's, and the user's.
    MPI_Comm_dup(MPI_COMM_WORLD, &communicator_);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank_on_machine_);
    MPI_Comm_size(machine, &ranks_on_machine_);
    MPI_Comm_free(&machine);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
    peers_.resize(size_);
    learners_ = size_;
    mpi_thread_ = std::thread([this] { run_mpi_thread(); });
  }

  ~MpiJob() override {
    if (mpi_thread_.joinable()) leave();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::pair<int, int> place_on_machine() const override {
    return {rank_on_machine_, ranks_on_machine_};
  }

  void send(int to, Tag tag, std::string bytes) override {
    if (bytes.size() > INT32_MAX)
      throw Error("a message between ranks is larger than MPI's limit of 2 GB");
    if (to == rank_) {
      mailbox_.put(to, tag, std::move(bytes));
      return;
    }
    const std::scoped_lock lock(queue_mutex_);
    queued_.push_back({to, static_cast<int>(tag), std::move(bytes)});
    wake_up_.notify_one();
  }

  std::optional<std::string> try_receive(int from, Tag tag, bool wait) override {
    std::optional<std::string> bytes = mailbox_.take(from, tag, false);
    if (bytes || !wait) return bytes;
    ++waiting_receivers_;
    poll_now_ = true;
    wake_up_.notify_one();
    bytes = mailbox_.take(from, tag, true);
    --waiting_receivers_;
    return bytes;
  }

  void watch(int learners, double seconds) override {
    learners_ = learners;
    timeout_seconds_ = seconds;
  }
  void started() override { started_ = true; }

  void leave() override {
    leaving_ = true;
    mpi_thread_.join();
    some_rank_died = some_rank_died || !dead_.empty();
  }

  [[noreturn]] void abort(const std::string& message, int status) override {
    mpi_mutex_.lock();
    end_job(message, status);
  }

 private:
  [[noreturn]] static void end_job(const std::string& message, int status) {
    std::cerr << fmt::format("muzero: {}\n", message);
    alarm(5);  // in case the launcher cannot be reached
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
  }

  /// Learners monitor every other rank, and actors monitor only the learners.
  bool monitors(int peer) const {
    return peer != rank_ && !peers_[peer].gone && std::min(peer, rank_) < learners_;
  }

  /// The MPI thread's main loop. It polls less and less often while nothing happens.
  void run_mpi_thread() {
    using std::chrono::microseconds;
    bool announced_leaving = false;
    for (microseconds pause(0);;) {
      std::unique_lock lock(queue_mutex_);
      wake_up_.wait_for(lock, pause, [&] { return !queued_.empty() || poll_now_; });
      const bool leaving = leaving_;
      std::list<Transfer> outgoing = std::exchange(queued_, {});
      lock.unlock();
      const std::scoped_lock mpi_lock(mpi_mutex_);
      bool busy = poll_now_.exchange(false) || !outgoing.empty();
      for (Transfer& transfer : outgoing) start_send(std::move(transfer));
      if (leaving && !std::exchange(announced_leaving, true)) send_to_monitors(kLeaveTag, "");
      busy = poll_transfers() || busy;
      if (!leaving && since_heartbeat_.seconds() > kHeartbeatSeconds) send_heartbeat();
      check_peers();
      if (leaving && all_have_left()) return;
      const bool expecting = waiting_receivers_ > 0 || !receiving_.empty() || !sending_.empty();
      const microseconds max_pause(expecting ? 500 : 2000);
      pause = busy ? microseconds(0) : std::min(pause * 3 / 2 + microseconds(10), max_pause);
    }
  }

  bool all_have_left() const {
    for (int peer = 0; peer < size_; ++peer) {
      if (monitors(peer)) return false;
    }
    return sending_.empty();
  }

  void start_send(Transfer given) {
    if (dead_.contains(given.peer)) return;
    Transfer& sent = sending_.emplace_back(std::move(given));
    const int status = MPI_Isend(sent.bytes.data(), static_cast<int>(sent.bytes.size()), MPI_BYTE,
                                 sent.peer, sent.tag, communicator_, &sent.request);
    if (status != MPI_SUCCESS) handle_death(sent.peer);
  }

  void send_to_monitors(int tag, const std::string& bytes) {
    for (int peer = 0; peer < size_; ++peer) {
      if (peer != rank_ && std::min(peer, rank_) < learners_) start_send({peer, tag, bytes});
    }
  }

  /// Whether a transfer has completed or its peer has died.
  bool is_finished(Transfer& transfer) {
    int done = 0;
    if (!dead_.contains(transfer.peer) &&
        MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
      handle_death(transfer.peer);
    return done != 0 || dead_.contains(transfer.peer);
  }

  /// Starts receiving new messages, delivers complete ones and frees finished sends. Returns
  /// whether any message arrived or completed.
  bool poll_transfers() {
    bool any = false;
    for (int found = 1; found != 0; any = any || found != 0) {
      MPI_Status status;
      if (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &found, &status) != MPI_SUCCESS)
        found = 0;
      if (found == 0) break;
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      Transfer& incoming =
          receiving_.emplace_back(status.MPI_SOURCE, status.MPI_TAG, std::string(size, 0));
      MPI_Irecv(incoming.bytes.data(), size, MPI_BYTE, incoming.peer, incoming.tag, communicator_,
                &incoming.request);
    }
    // A short message may complete before a long one that came first, and must not overtake it.
    std::set<int> blocked_peers;
    for (auto next = receiving_.begin(); next != receiving_.end();) {
      const auto incoming = next++;
      if (incoming->tag != static_cast<int>(Tag::heartbeat) &&
          blocked_peers.contains(incoming->peer))
        continue;
      if (!is_finished(*incoming)) {
        blocked_peers.insert(incoming->peer);
        continue;
      }
      any = true;
      if (!dead_.contains(incoming->peer)) deliver(*incoming);
      retire(receiving_, incoming);
    }
    for (auto next = sending_.begin(); next != sending_.end();) {
      if (const auto sent = next++; is_finished(*sent)) retire(sending_, sent);
    }
    return any;
  }

  /// Removes a transfer. One with a dead peer is kept aside, since MPI may still use its buffer.
  void retire(std::list<Transfer>& list, std::list<Transfer>::iterator transfer) {
    if (dead_.contains(transfer->peer)) {
      abandoned_.splice(abandoned_.end(), list, transfer);
    } else {
      list.erase(transfer);
    }
  }

  void deliver(Transfer& message) {
    Peer& peer = peers_[message.peer];
    peer.since_last_message = {};
    if (message.tag == kLeaveTag) {
      peer.gone = true;
      mailbox_.mark_gone(message.peer);
    } else if (message.tag != static_cast<int>(Tag::heartbeat)) {
      mailbox_.put(message.peer, static_cast<Tag>(message.tag), std::move(message.bytes));
    }
  }

  /// Sends a heartbeat. This thread keeps running even if the rank's other threads hang, so it also
  /// checks that they are making progress.
  void send_heartbeat() {
    since_heartbeat_ = {};
    send_to_monitors(static_cast<int>(Tag::heartbeat), "");
    const PhaseSeconds phase_seconds = phase_times_.seconds();
    if (std::exchange(last_phase_seconds_, phase_seconds) != phase_seconds ||
        waiting_receivers_ > 0)
      since_progress_ = {};
    if (since_progress_.seconds() > timeout_seconds_ * (started_ ? 1 : 10)) {
      end_job(fmt::format("rank {} hangs: it has finished no step in {:.0f} s. If it is only slow, "
                          "raise cluster.timeout",
                          rank_, since_progress_.seconds()),
              1);
    }
  }

  /// Ends the job if a monitored rank has been silent for too long, and handles dead ranks.
  void check_peers() {
    // If this rank was itself paused, as in a suspended job, the others' silence means nothing.
    const bool was_paused = std::exchange(since_peer_check_, {}).seconds() > 4 * kHeartbeatSeconds;
    if (was_paused) since_progress_ = {};
    for (int peer = 0; peer < size_; ++peer) {
      if (was_paused) peers_[peer].since_last_message = {};
      // The coordinator times out first, since an actor cannot tell which of the two was cut off.
      if (!monitors(peer) ||
          peers_[peer].since_last_message.seconds() < timeout_seconds_ + (rank_ == 0 ? 0 : 3))
        continue;
      end_job(fmt::format("rank {} has been silent for {:.0f} s: it is stopped, or its link is "
                          "cut. Resume from the last checkpoint",
                          peer, peers_[peer].since_last_message.seconds()),
              1);
    }
#ifdef MPIX_ERR_PROC_FAILED
    // Until a death is acknowledged, nothing can be received from any source.
    int acknowledged = 0;
    MPIX_Comm_ack_failed(communicator_, size_, &acknowledged);
    if (acknowledged <= std::ssize(dead_)) return;
    MPI_Group failed = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    MPIX_Comm_get_failed(communicator_, &failed);
    MPI_Comm_group(communicator_, &world);
    for (int i = 0, peer = 0; i < acknowledged; ++i) {
      MPI_Group_translate_ranks(failed, 1, &i, world, &peer);
      handle_death(peer);
    }
    MPI_Group_free(&failed);
    MPI_Group_free(&world);
#endif
  }

  void handle_death(int peer) {
    if (peer < learners_ && !peers_[peer].gone) {
      // Every rank finds this out for itself, and several aborts at once can deadlock mpirun.
      std::cerr << fmt::format(
          "muzero: rank {}, a learner, has died. Resume from the last checkpoint\n", peer);
      _exit(1);
    }
    dead_.insert(peer);
    peers_[peer].gone = true;
    mailbox_.mark_gone(peer);
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  int rank_on_machine_ = 0;
  int ranks_on_machine_ = 0;
  Mailbox mailbox_;
  std::atomic<int> learners_ = 0;
  std::atomic<double> timeout_seconds_ = 20;
  std::atomic<int> waiting_receivers_ = 0;
  std::atomic<bool> poll_now_ = false, started_ = false, leaving_ = false;
  std::mutex queue_mutex_;  // guards queued_
  std::condition_variable wake_up_;
  std::list<Transfer> queued_;

  std::mutex mpi_mutex_;  // guards MPI calls and all the members below
  std::list<Transfer> sending_, receiving_, abandoned_;
  std::vector<Peer> peers_;
  std::set<int> dead_;
  PhaseRecording phase_times_;
  PhaseSeconds last_phase_seconds_{};
  Stopwatch since_heartbeat_, since_progress_, since_peer_check_;
  std::thread mpi_thread_;
};

}  // namespace
}  // namespace muzero

extern "C" const void* muzero_module() {
  static const muzero::MpiModule module{
      []() -> std::unique_ptr<muzero::Job> { return std::make_unique<muzero::MpiJob>(); }};
  return &module;
}
