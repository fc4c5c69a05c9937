#include "core/timeline.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "core/text.h"

namespace muzero {

std::atomic<Detail> timeline_detail = Detail::nothing;

namespace {

constexpr size_t kChunkSlices = 2048;
constexpr size_t kMostCounts = 100'000;

struct Slice {
  int64_t start, end;
  SliceName name;
};

/// A thread fills a chunk of its own, so the lock is taken once in thousands of slices.
struct Chunk {
  int thread;
  std::vector<Slice> slices;
};

struct Count {
  std::string name;
  int64_t time;
  double value;
};

struct Store {
  std::mutex mutex;
  std::vector<std::string> openings;  // of each name's events
  std::map<std::string, SliceName> names;
  std::vector<std::string> threads;
  std::list<Chunk> filling, full;
  std::deque<Count> counts;
  size_t most_chunks = 0;
  int64_t origin = 0;
  int64_t whole_from = 0;
  std::atomic<int> generation = 0;
};

Store& store() {
  static Store instance;
  return instance;
}

thread_local std::string thread_name = "main";

struct Writer {
  int generation = 0;
  std::list<Chunk>::iterator chunk;
};

void take_chunk(Writer& writer) {
  Store& s = store();
  const std::scoped_lock lock(s.mutex);
  int thread = static_cast<int>(s.threads.size());
  if (writer.generation == s.generation) {
    thread = writer.chunk->thread;
    s.full.splice(s.full.end(), s.filling, writer.chunk);
  } else {
    s.threads.push_back(thread_name);
  }
  if (s.full.size() > s.most_chunks) {
    s.whole_from = std::max(s.whole_from, s.full.front().slices.back().end);
    s.filling.splice(s.filling.begin(), s.full, s.full.begin());
  } else {
    s.filling.emplace_front();
  }
  writer = {s.generation, s.filling.begin()};
  writer.chunk->thread = thread;
  writer.chunk->slices.clear();
  writer.chunk->slices.reserve(kChunkSlices);
}

char* write_microseconds(int64_t nanoseconds, char* out) {
  out = std::to_chars(out, out + 20, nanoseconds / 1000).ptr;
  *out++ = '.';
  for (const int place : {100, 10, 1}) *out++ = static_cast<char>('0' + nanoseconds / place % 10);
  return out;
}

std::string metadata(const char* kind, int process, size_t thread, const std::string& name) {
  return fmt::format(
      "{{\"ph\":\"M\",\"name\":\"{}\",\"pid\":{},\"tid\":{},\"args\":{{\"name\":{}}}}},\n", kind,
      process, thread + 1, json_string(name));
}

}  // namespace

SliceName slice_name(const std::string& name, const char* category) {
  Store& s = store();
  const std::scoped_lock lock(s.mutex);
  const std::string opening =
      fmt::format(R"({{"ph":"X","cat":"{}","name":{})", category, json_string(name));
  const auto [entry, is_new] = s.names.try_emplace(opening, s.openings.size());
  if (is_new) s.openings.push_back(opening);
  return entry->second;
}

int64_t clock_nanoseconds() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

void record_slice(SliceName name, int64_t start, int64_t end) {
  thread_local Writer writer;
  Writer& mine = writer;
  if (mine.generation != store().generation || mine.chunk->slices.size() == kChunkSlices)
    take_chunk(mine);
  mine.chunk->slices.push_back({start, end, name});
}

void record_counter(const std::string& name, double value) {
  if (timeline_detail == Detail::nothing || !std::isfinite(value)) return;
  Store& s = store();
  const std::scoped_lock lock(s.mutex);
  if (s.counts.size() == kMostCounts) s.counts.pop_front();
  s.counts.push_back({name, clock_nanoseconds(), value});
}

void name_this_thread(std::string name) { thread_name = std::move(name); }

void restart_timeline() {
  Store& s = store();
  const std::scoped_lock lock(s.mutex);
  s.origin = s.whole_from = clock_nanoseconds();
}

TimelineRecording::TimelineRecording(Detail detail, int64_t most_slices) {
  store().most_chunks = std::max<size_t>(most_slices / kChunkSlices, 1);
  ++store().generation;
  restart_timeline();
  timeline_detail = detail;
}

TimelineRecording::~TimelineRecording() {
  timeline_detail = Detail::nothing;
  Store& s = store();
  s.filling.clear();
  s.full.clear();
  s.counts.clear();
  s.threads.clear();
}

double TimelineRecording::seconds_dropped() const {
  return 1e-9 * static_cast<double>(store().whole_from - store().origin);
}

std::string TimelineRecording::events(int process, const std::string& process_name) const {
  const Store& s = store();
  std::string text = metadata("process_name", process, 0, process_name);
  text.reserve((s.full.size() + s.filling.size()) * kChunkSlices * 100);
  for (size_t i = 0; i < s.threads.size(); ++i)
    text += metadata("thread_name", process, i, s.threads[i]);
  std::array<char, 80> buffer{};
  for (const std::list<Chunk>* chunks : {&s.full, &s.filling}) {
    for (const Chunk& chunk : *chunks) {
      const std::string track =
          fmt::format(R"(,"pid":{},"tid":{},"ts":)", process, chunk.thread + 1);
      for (const Slice& slice : chunk.slices) {
        if (slice.start < s.whole_from) continue;
        char* end = write_microseconds(slice.start - s.origin, buffer.data());
        end = write_microseconds(slice.end - slice.start, std::copy_n(R"(,"dur":)", 7, end));
        text.append(s.openings[slice.name])
            .append(track)
            .append(buffer.data(), std::copy_n("},\n", 3, end));
      }
    }
  }
  for (const Count& count : s.counts) {
    const std::string_view time(
        buffer.data(),
        write_microseconds(std::max<int64_t>(count.time - s.origin, 0), buffer.data()));
    text += fmt::format(
        "{{\"ph\":\"C\",\"name\":{},\"pid\":{},\"ts\":{},\"args\":{{\"value\":{}}}}},\n",
        json_string(count.name), process, time, exact(count.value));
  }
  return text;
}

}  // namespace muzero
