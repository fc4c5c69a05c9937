#pragma once

#include <functional>
#include <span>

#include "cluster/transport.h"
#include "core/bytes.h"

namespace muzero {

// The four kinds of state that ranks share. Rank 0 is the coordinator.

enum class Aggregation : uint8_t { sum, mean, first };

/// Values that the replicas, ranks 0 to `replicas` − 1, each update and then combine. All end with
/// the same bits, since each part is added up by one replica alone.
template <PlainData T>
class Aggregated {
 public:
  Aggregated(Transport& transport, int replicas, Aggregation how)
      : transport_(transport), replicas_(replicas), how_(how) {}

  void combine(std::span<T> values) {
    if (replicas_ == 1) return;
    const int me = transport_.rank();
    const auto part = [&](size_t owner) {
      if (how_ == Aggregation::first) return values.first(owner == 0 ? values.size() : 0);
      const size_t begin = values.size() * owner / replicas_;
      return values.subspan(begin, values.size() * (owner + 1) / replicas_ - begin);
    };
    if (how_ != Aggregation::first) {
      for_others([&](int other) {
        transport_.send(other, Tag::aggregate, std::string(bytes_of(part(other))));
      });
      for_others([&](int other) { add(part(me), other); });
      for (T& value : how_ == Aggregation::mean ? part(me) : std::span<T>()) value /= replicas_;
    }
    for_others([&](int other) {
      transport_.send(other, Tag::aggregate, std::string(bytes_of(part(me))));
    });
    for_others([&](int other) { take(part(other), other); });
  }

 private:
  template <class Work>
  void for_others(const Work& work) const {
    for (int other = 0; other < replicas_; ++other) {
      if (other != transport_.rank()) work(other);
    }
  }

  void take(std::span<T> values, int from) {
    const std::string bytes = transport_.receive(from, Tag::aggregate);
    if (bytes.size() != values.size_bytes()) throw Error("the learners are out of step");
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }

  void add(std::span<T> sums, int from) {
    theirs_.resize(sums.size());
    take(theirs_, from);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += theirs_[i];
  }

  Transport& transport_;
  int replicas_;
  Aggregation how_;
  std::vector<T> theirs_;
};

/// A value that the coordinator publishes in numbered versions. A worker's copy changes only when
/// it asks, so it stays fixed through a search however many versions arrive meanwhile.
template <class T>
class Cached {
 public:
  Cached(Transport& transport, Tag tag) : transport_(transport), tag_(tag) {}

  /// Returns the new version. The first is 1.
  int64_t publish(T value, const std::vector<int>& workers) {
    ByteWriter writer;
    value.transfer(writer);
    for (const int worker : workers) transport_.send(worker, tag_, writer.bytes());
    return ++published_;
  }

  /// Waits for that version. False if the copy had it already.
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

/// A value of each rank's own. Nothing waits for it, and the coordinator can read them all.
template <class T>
class PerWorker {
 public:
  PerWorker(Transport& transport, Tag tag)
      : transport_(transport), tag_(tag), values_(transport.size()), closed_(transport.size()) {}

  void set(const T& value, bool last = false) {
    ByteWriter writer;
    writer(value, last);
    transport_.send(0, tag_, writer.bytes());
  }

  /// The latest that each rank has told of, or with `last` what each ends on.
  const std::vector<T>& all(bool last = false) {
    for (int rank = 0; rank < transport_.size(); ++rank) {
      while (const std::optional<std::string> bytes =
                 transport_.try_receive(rank, tag_, last && closed_[rank] == 0)) {
        ByteReader{*bytes}(values_[rank], closed_[rank]);
      }
    }
    return values_;
  }

 private:
  Transport& transport_;
  Tag tag_;
  std::vector<T> values_;
  std::vector<uint8_t> closed_;
};

/// Read-only data that only the coordinator can fetch. Every rank builds its own from the bytes,
/// once.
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
