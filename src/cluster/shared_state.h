#pragma once

#include <functional>
#include <span>

#include "cluster/transport.h"
#include "core/bytes.h"

namespace muzero {

// The four kinds of state that ranks share. Rank 0 is the coordinator.

enum class Aggregation : uint8_t { sum, mean, first };

/// An all-reduce over the replicas, which are ranks 0 to `replicas` − 1. All of them end with the
/// same bits, since each slice of the values is summed by one replica alone and then sent to the
/// others.
template <PlainData T>
class Aggregated {
 public:
  Aggregated(Transport& transport, int replicas, Aggregation aggregation)
      : transport_(transport), replicas_(replicas), aggregation_(aggregation) {}

  void combine(std::span<T> values) {
    if (replicas_ == 1) return;
    const int own_rank = transport_.rank();
    const auto slice = [&](size_t owner) {
      if (aggregation_ == Aggregation::first) return values.first(owner == 0 ? values.size() : 0);
      const size_t begin = values.size() * owner / replicas_;
      return values.subspan(begin, values.size() * (owner + 1) / replicas_ - begin);
    };
    if (aggregation_ != Aggregation::first) {
      for_other_replicas([&](int other) {
        transport_.send(other, Tag::aggregate, std::string(bytes_of(slice(other))));
      });
      for_other_replicas([&](int other) { receive_and_add(slice(own_rank), other); });
      if (aggregation_ == Aggregation::mean) {
        for (T& value : slice(own_rank)) value /= replicas_;
      }
    }
    for_other_replicas([&](int other) {
      transport_.send(other, Tag::aggregate, std::string(bytes_of(slice(own_rank))));
    });
    for_other_replicas([&](int other) { receive_into(slice(other), other); });
  }

 private:
  template <class Work>
  void for_other_replicas(const Work& work) const {
    for (int other = 0; other < replicas_; ++other) {
      if (other != transport_.rank()) work(other);
    }
  }

  void receive_into(std::span<T> values, int from) {
    const std::string bytes = transport_.receive(from, Tag::aggregate);
    if (bytes.size() != values.size_bytes()) throw Error("the learners are out of step");
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }

  void receive_and_add(std::span<T> sums, int from) {
    received_.resize(sums.size());
    receive_into(received_, from);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += received_[i];
  }

  Transport& transport_;
  int replicas_;
  Aggregation aggregation_;
  std::vector<T> received_;
};

/// A value that the coordinator publishes in numbered versions. A worker's copy changes only when
/// it asks, so it stays fixed through a search however many versions arrive meanwhile.
template <class T>
class Cached {
 public:
  Cached(Transport& transport, Tag tag) : transport_(transport), tag_(tag) {}

  /// Sends a value to the workers, and returns its version. Versions start at 1.
  int64_t publish(T value, const std::vector<int>& workers) {
    ByteWriter writer;
    value.transfer(writer);
    for (const int worker : workers) transport_.send(worker, tag_, writer.bytes());
    return ++published_;
  }

  /// Waits for that version and updates the copy. Returns false if the copy already had it.
  bool advance_to(int64_t version) {
    if (version <= version_) return false;
    std::string bytes;
    for (; version_ < version; ++version_) bytes = transport_.receive(0, tag_);
    ByteReader reader(bytes);
    copy_.transfer(reader);
    return true;
  }
  const T& copy() const { return copy_; }

 private:
  Transport& transport_;
  Tag tag_;
  int64_t published_ = 0;
  int64_t version_ = 0;
  T copy_;
};

/// A separate value for each rank. Setting it never blocks, and the coordinator can read them all.
template <class T>
class PerWorker {
 public:
  PerWorker(Transport& transport, Tag tag)
      : transport_(transport),
        tag_(tag),
        values_(transport.size()),
        has_final_value_(transport.size()) {}

  /// Sends this rank's value to the coordinator. `last` marks it as the final one.
  void set(const T& value, bool last = false) {
    ByteWriter writer;
    writer(value, last);
    transport_.send(0, tag_, writer.bytes());
  }

  /// The latest value received from each rank. With `last`, it waits for each rank's final value.
  const std::vector<T>& all(bool last = false) {
    for (int rank = 0; rank < transport_.size(); ++rank) {
      while (const std::optional<std::string> bytes =
                 transport_.try_receive(rank, tag_, last && has_final_value_[rank] == 0)) {
        ByteReader{*bytes}(values_[rank], has_final_value_[rank]);
      }
    }
    return values_;
  }

 private:
  Transport& transport_;
  Tag tag_;
  std::vector<T> values_;
  std::vector<uint8_t> has_final_value_;
};

/// Read-only data that only the coordinator can fetch. It sends the bytes to every rank, and each
/// builds its own copy from them once.
template <class T>
class Lookup {
 public:
  Lookup(Transport& transport, const std::function<std::string()>& fetch,
         const std::function<T(const std::string&)>& build) {
    const std::string bytes = transport.rank() == 0 ? fetch() : transport.receive(0, Tag::table);
    table_ = std::make_shared<const T>(build(bytes));
    for (int rank = 1; transport.rank() == 0 && rank < transport.size(); ++rank)
      transport.send(rank, Tag::table, bytes);
  }

  const std::shared_ptr<const T>& table() const { return table_; }

 private:
  std::shared_ptr<const T> table_;
};

}  // namespace muzero
