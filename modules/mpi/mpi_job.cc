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
constexpr int kFarewell = static_cast<int>(Tag::count);

struct Transfer {
  int peer, tag;
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct Peer {
  Stopwatch silence;
  bool gone = false;
};

class MpiJob final : public Job {
 public:
  MpiJob() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED)
      throw Error("this MPI was built without support for threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place_.first);
    MPI_Comm_size(machine, &place_.second);
    MPI_Comm_free(&machine);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    peers_.resize(size_);
    learners_ = size_;
    carrier_ = std::thread([this] { carry(); });
  }

  ~MpiJob() override {
    if (carrier_.joinable()) leave();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::pair<int, int> place_on_machine() const override { return place_; }

  void send(int to, Tag tag, std::string bytes) override {
    if (bytes.size() > INT32_MAX)
      throw Error("a message between ranks is larger than MPI's limit of 2 GB");
    if (to == rank_) {
      mailbox_.put(to, tag, std::move(bytes));
      return;
    }
    const std::scoped_lock lock(mutex_);
    queued_.push_back({to, static_cast<int>(tag), std::move(bytes)});
    woken_.notify_one();
  }

  std::optional<std::string> try_receive(int from, Tag tag, bool wait) override {
    std::optional<std::string> bytes = mailbox_.take(from, tag, false);
    if (bytes || !wait) return bytes;
    ++waiting_;
    eager_ = true;
    woken_.notify_one();
    bytes = mailbox_.take(from, tag, true);
    --waiting_;
    return bytes;
  }

  void watch(int learners, double seconds) override {
    learners_ = learners;
    patience_ = seconds;
  }
  void started() override { started_ = true; }

  void leave() override {
    leaving_ = true;
    carrier_.join();
    if (!dead_.empty()) {
      // Across machines, finalising may wait for the dead for ever. The work is done by now.
      std::thread([] {
        std::this_thread::sleep_for(std::chrono::seconds(3));
        _exit(0);
      }).detach();
    }
    MPI_Finalize();
  }

  [[noreturn]] void abort(const std::string& message, int status) override {
    calling_.lock();
    end_job(message, status);
  }

 private:
  [[noreturn]] static void end_job(const std::string& message, int status) {
    std::cerr << "muzero: " + message + "\n";
    alarm(5);  // in case the launcher cannot be reached
    MPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
  }

  /// Learners keep an eye on everyone, and actors on the learners.
  bool watches(int peer) const {
    return peer != rank_ && !peers_[peer].gone && std::min(peer, rank_) < learners_;
  }

  void carry() {
    using std::chrono::microseconds;
    bool said_farewell = false;
    for (microseconds pause(0);;) {
      std::unique_lock lock(mutex_);
      woken_.wait_for(lock, pause, [&] { return !queued_.empty() || eager_; });
      const bool leaving = leaving_;
      std::list<Transfer> fresh = std::exchange(queued_, {});
      lock.unlock();
      const std::scoped_lock calling(calling_);
      bool busy = eager_.exchange(false) || !fresh.empty();
      for (Transfer& transfer : fresh) post(std::move(transfer));
      if (leaving && !std::exchange(said_farewell, true)) tell_watchers(kFarewell, "");
      busy = take_arrivals() || busy;
      if (!leaving && since_heartbeat_.seconds() > kHeartbeatSeconds) beat();
      look_for_trouble();
      if (leaving && all_have_left()) return;
      const bool expecting = waiting_ > 0 || !receiving_.empty() || !sending_.empty();
      pause =
          busy ? microseconds(0)
               : std::min(pause * 3 / 2 + microseconds(10), microseconds(expecting ? 500 : 2000));
    }
  }

  bool all_have_left() const {
    for (int peer = 0; peer < size_; ++peer) {
      if (watches(peer)) return false;
    }
    return sending_.empty();
  }

  void post(Transfer given) {
    if (dead_.contains(given.peer)) return;
    Transfer& sent = sending_.emplace_back(std::move(given));
    const int status = MPI_Isend(sent.bytes.data(), static_cast<int>(sent.bytes.size()), MPI_BYTE,
                                 sent.peer, sent.tag, MPI_COMM_WORLD, &sent.request);
    if (status != MPI_SUCCESS) lose(sent.peer);
  }

  void tell_watchers(int tag, const std::string& bytes) {
    for (int peer = 0; peer < size_; ++peer) {
      if (peer != rank_ && std::min(peer, rank_) < learners_) post({peer, tag, bytes});
    }
  }

  /// True once it is over, well or not.
  bool has_ended(Transfer& transfer) {
    int done = 0;
    if (!dead_.contains(transfer.peer) &&
        MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
      lose(transfer.peer);
    return done != 0 || dead_.contains(transfer.peer);
  }

  bool take_arrivals() {
    bool any = false;
    for (int found = 1; found != 0; any = any || found != 0) {
      MPI_Status status;
      if (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status) != MPI_SUCCESS)
        found = 0;
      if (found == 0) break;
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      Transfer& coming =
          receiving_.emplace_back(status.MPI_SOURCE, status.MPI_TAG, std::string(size, 0));
      MPI_Irecv(coming.bytes.data(), size, MPI_BYTE, coming.peer, coming.tag, MPI_COMM_WORLD,
                &coming.request);
    }
    // A short message may end before a long one that came first, and must not overtake it.
    std::set<int> held_up;
    for (auto next = receiving_.begin(); next != receiving_.end();) {
      const auto coming = next++;
      if (coming->tag != static_cast<int>(Tag::heartbeat) && held_up.contains(coming->peer))
        continue;
      if (!has_ended(*coming)) {
        held_up.insert(coming->peer);
        continue;
      }
      any = true;
      if (!dead_.contains(coming->peer)) deliver(*coming);
      retire(receiving_, coming);
    }
    for (auto next = sending_.begin(); next != sending_.end();) {
      if (const auto sent = next++; has_ended(*sent)) retire(sending_, sent);
    }
    return any;
  }

  /// MPI may still hold the buffer of a transfer that was given up on.
  void retire(std::list<Transfer>& list, std::list<Transfer>::iterator transfer) {
    dead_.contains(transfer->peer) ? abandoned_.splice(abandoned_.end(), list, transfer)
                                   : void(list.erase(transfer));
  }

  void deliver(Transfer& message) {
    Peer& peer = peers_[message.peer];
    peer.silence = {};
    if (message.tag == kFarewell) {
      peer.gone = true;
      mailbox_.give_up_on(message.peer);
    } else if (message.tag != static_cast<int>(Tag::heartbeat)) {
      mailbox_.put(message.peer, static_cast<Tag>(message.tag), std::move(message.bytes));
    }
  }

  /// This thread lives on while the others hang, so it looks at whether their work moves.
  void beat() {
    since_heartbeat_ = {};
    tell_watchers(static_cast<int>(Tag::heartbeat), "");
    const PhaseSeconds worked = work_.seconds();
    if (std::exchange(worked_, worked) != worked || waiting_ > 0) since_progress_ = {};
    if (since_progress_.seconds() > patience_ * (started_ ? 1 : 10)) {
      end_job(fmt::format("rank {} hangs: it has finished no step in {:.0f} s. If it is only slow, "
                          "raise cluster.timeout",
                          rank_, since_progress_.seconds()),
              1);
    }
  }

  void look_for_trouble() {
    // After a pause of its own, such as a suspended job's, a rank has not been listening.
    const bool was_away = std::exchange(since_look_, {}).seconds() > 4 * kHeartbeatSeconds;
    if (was_away) since_progress_ = {};
    for (int peer = 0; peer < size_; ++peer) {
      if (was_away) peers_[peer].silence = {};
      // The coordinator speaks first, since an actor cannot tell who of the two was cut off.
      if (!watches(peer) || peers_[peer].silence.seconds() < patience_ + (rank_ == 0 ? 0 : 3))
        continue;
      end_job(fmt::format("rank {} has been silent for {:.0f} s: it is stopped, or its link is "
                          "cut. Resume from the last checkpoint",
                          peer, peers_[peer].silence.seconds()),
              1);
    }
#ifdef MPIX_ERR_PROC_FAILED
    // Until a death is acknowledged, nothing can be received from any source.
    int acknowledged = 0;
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, size_, &acknowledged);
    if (acknowledged <= std::ssize(dead_)) return;
    MPI_Group failed = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0, peer = 0; i < acknowledged; ++i) {
      MPI_Group_translate_ranks(failed, 1, &i, world, &peer);
      lose(peer);
    }
    MPI_Group_free(&failed);
    MPI_Group_free(&world);
#endif
  }

  void lose(int peer) {
    if (peer < learners_ && !peers_[peer].gone) {
      // Every rank finds this out for itself, and several aborts at once can deadlock mpirun.
      std::cerr << fmt::format(
          "muzero: rank {}, a learner, has died. Resume from the last checkpoint\n", peer);
      _exit(1);
    }
    dead_.insert(peer);
    peers_[peer].gone = true;
    mailbox_.give_up_on(peer);
  }

  int rank_ = 0;
  int size_ = 0;
  std::pair<int, int> place_;
  Mailbox mailbox_;
  std::atomic<int> learners_ = 0;
  std::atomic<double> patience_ = 20;
  std::atomic<int> waiting_ = 0;
  std::atomic<bool> eager_ = false, started_ = false, leaving_ = false;
  std::mutex mutex_;  // over the queue
  std::condition_variable woken_;
  std::list<Transfer> queued_;

  std::mutex calling_;  // over MPI, and all below
  std::list<Transfer> sending_, receiving_, abandoned_;
  std::vector<Peer> peers_;
  std::set<int> dead_;
  PhaseRecording work_;
  PhaseSeconds worked_{};
  Stopwatch since_heartbeat_, since_progress_, since_look_;
  std::thread carrier_;
};

}  // namespace
}  // namespace muzero

extern "C" const void* muzero_module() {
  static const muzero::MpiModule module{
      []() -> std::unique_ptr<muzero::Job> { return std::make_unique<muzero::MpiJob>(); }};
  return &module;
}
