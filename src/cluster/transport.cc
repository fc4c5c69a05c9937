#include "cluster/transport.h"

#include <cstdlib>

#include "cluster/mailbox.h"
#include "core/system.h"
#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

class LocalTransport final : public Transport {
 public:
  LocalTransport(std::shared_ptr<std::deque<Mailbox>> mailboxes, int rank)
      : mailboxes_(std::move(mailboxes)), rank_(rank) {}
  ~LocalTransport() override {
    for (Mailbox& mailbox : *mailboxes_) mailbox.mark_gone(rank_);
  }

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(mailboxes_->size()); }
  void send(int to, Tag tag, std::string bytes) override {
    (*mailboxes_)[to].put(rank_, tag, std::move(bytes));
  }
  std::optional<std::string> try_receive(int from, Tag tag, bool wait) override {
    return (*mailboxes_)[rank_].take(from, tag, wait);
  }

 private:
  std::shared_ptr<std::deque<Mailbox>> mailboxes_;
  int rank_;
};

double environment_number(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? parse_number(text).value_or(0) : 0;
}

}  // namespace

std::string Transport::receive(int from, Tag tag) {
  std::optional<std::string> bytes = try_receive(from, tag, true);
  if (!bytes) throw Error(fmt::format("rank {} has died", from));
  return std::move(*bytes);
}

std::vector<std::unique_ptr<Transport>> local_transports(int size) {
  const auto mailboxes = std::make_shared<std::deque<Mailbox>>(size);
  std::vector<std::unique_ptr<Transport>> ranks(size);
  for (int rank = 0; rank < size; ++rank)
    ranks[rank] = std::make_unique<LocalTransport>(mailboxes, rank);
  return ranks;
}

bool launched_as_rank() {
  return environment_number("OMPI_COMM_WORLD_SIZE") > 1 ||
         (std::getenv("PMIX_RANK") != nullptr && environment_number("SLURM_STEP_NUM_TASKS") > 1);
}

std::unique_ptr<Job> join_job() {
  return static_cast<const MpiModule*>(load_module("mpi", "Open MPI 5"))->join();
}

}  // namespace muzero
