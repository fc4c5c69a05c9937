#include "cluster/transport.h"

#include <dlfcn.h>

#include <cstdlib>

#include "cluster/mailbox.h"
#include "core/extras.h"
#include "core/files.h"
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

/// A wheel's module is linked to no library, so that any Open MPI 5 can serve it. This loads pip's,
/// from the `lib` folder above site-packages, or else the one on the library path.
bool load_mpi_library() {
  constexpr const char* kLibrary = "libmpi.so.40";
  const Path from_pip = library_folder() / "../../.." / kLibrary;
  return dlopen(from_pip.c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr ||
         dlopen(kLibrary, RTLD_NOW | RTLD_GLOBAL) != nullptr;
}

const void* load_mpi_module() {
  constexpr const char* kProblem = "a job of several ranks needs Open MPI 5";
  if (!has_module("mpi")) throw MissingExtra("mpi", kProblem);
  try {
    return load_module("mpi");
  } catch (const Error&) {
    if (!load_mpi_library()) throw MissingExtra("mpi", kProblem);
  }
  try {
    return load_module("mpi");
  } catch (const Error& error) {
    throw MissingExtra("mpi", fmt::format("{} ({})", kProblem, error.what()));
  }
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

std::unique_ptr<Job> join_job() { return static_cast<const MpiModule*>(load_mpi_module())->join(); }

}  // namespace muzero
