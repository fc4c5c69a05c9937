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
constexpr size_t kMaxCounterSamples = 100'000;

struct Slice {
  int64_t start, end;
  SliceName name;
};

/// Each thread fills a chunk of its own, so the lock is taken once in thousands of slices.
struct Chunk {
  int thread;
  std::vector<Slice> slices;
};

struct CounterSample {
  std::string name;
  int64_t time;
  double value;
};

struct Store {
  std::mutex mutex;
  std::vector<std::string> event_prefixes;  // for each name, the JSON that starts its events
  std::map<std::string, SliceName> names;
  std::vector<std::string> threads;
  std::list<Chunk> filling, full;
  std::deque<CounterSample> counter_samples;
  size_t max_chunks = 0;
  int64_t origin = 0;
  int64_t complete_from = 0;        // slices before this time may have been dropped
  std::atomic<int> generation = 0;  // counts recordings, so that a thread notices a new one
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

/// Gives a thread an empty chunk. At the limit, the oldest full chunk is reused.
void take_chunk(Writer& writer) {
  Store& state = store();
  const std::scoped_lock lock(state.mutex);
  int thread = static_cast<int>(state.threads.size());
  if (writer.generation == state.generation) {
    thread = writer.chunk->thread;
    state.full.splice(state.full.end(), state.filling, writer.chunk);
  } else {
    state.threads.push_back(thread_name);
  }
  if (state.full.size() > state.max_chunks) {
    state.complete_from = std::max(state.complete_from, state.full.front().slices.back().end);
    state.filling.splice(state.filling.begin(), state.full, state.full.begin());
  } else {
    state.filling.emplace_front();
  }
  writer = {state.generation, state.filling.begin()};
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

std::string metadata_event(const char* kind, int process, size_t thread, const std::string& name) {
  return fmt::format(R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}},)"
                     "\n",
                     kind, process, thread + 1, json_string(name));
}

}  // namespace

SliceName slice_name(const std::string& name, const char* category) {
  Store& state = store();
  const std::scoped_lock lock(state.mutex);
  const std::string prefix =
      fmt::format(R"({{"ph":"X","cat":"{}","name":{})", category, json_string(name));
  const auto [entry, is_new] = state.names.try_emplace(prefix, state.event_prefixes.size());
  if (is_new) state.event_prefixes.push_back(prefix);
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
  Store& state = store();
  const std::scoped_lock lock(state.mutex);
  if (state.counter_samples.size() == kMaxCounterSamples) state.counter_samples.pop_front();
  state.counter_samples.push_back({name, clock_nanoseconds(), value});
}

void name_this_thread(std::string name) { thread_name = std::move(name); }

void restart_timeline() {
  Store& state = store();
  const std::scoped_lock lock(state.mutex);
  state.origin = state.complete_from = clock_nanoseconds();
}

TimelineRecording::TimelineRecording(Detail detail, int64_t max_slices) {
  store().max_chunks = std::max<size_t>(max_slices / kChunkSlices, 1);
  ++store().generation;
  restart_timeline();
  timeline_detail = detail;
}

TimelineRecording::~TimelineRecording() {
  timeline_detail = Detail::nothing;
  Store& state = store();
  state.filling.clear();
  state.full.clear();
  state.counter_samples.clear();
  state.threads.clear();
}

double TimelineRecording::seconds_dropped() const {
  return 1e-9 * static_cast<double>(store().complete_from - store().origin);
}

std::string TimelineRecording::events(int process, const std::string& process_name) const {
  const Store& state = store();
  std::string text = metadata_event("process_name", process, 0, process_name);
  text.reserve((state.full.size() + state.filling.size()) * kChunkSlices * 100);
  for (size_t i = 0; i < state.threads.size(); ++i)
    text += metadata_event("thread_name", process, i, state.threads[i]);
  std::array<char, 80> buffer{};
  for (const std::list<Chunk>* chunks : {&state.full, &state.filling}) {
    for (const Chunk& chunk : *chunks) {
      const std::string track =
          fmt::format(R"(,"pid":{},"tid":{},"ts":)", process, chunk.thread + 1);
      for (const Slice& slice : chunk.slices) {
        if (slice.start < state.complete_from) continue;
        char* end = write_microseconds(slice.start - state.origin, buffer.data());
        end = write_microseconds(slice.end - slice.start, std::copy_n(R"(,"dur":)", 7, end));
        text.append(state.event_prefixes[slice.name])
            .append(track)
            .append(buffer.data(), std::copy_n("},\n", 3, end));
      }
    }
  }
  for (const CounterSample& sample : state.counter_samples) {
    const std::string_view time(
        buffer.data(),
        write_microseconds(std::max<int64_t>(sample.time - state.origin, 0), buffer.data()));
    text += fmt::format(R"({{"ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{}}}}},)"
                        "\n",
                        json_string(sample.name), process, time, exact(sample.value));
  }
  return text;
}

}  // namespace muzero
