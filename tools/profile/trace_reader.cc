#include "profile/trace_reader.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

constexpr const char* kUnnamed = "(unnamed)";
constexpr size_t kMaxTracks = 100'000;
// This is past the year 2100, and small enough that a start plus a duration cannot overflow.
constexpr int64_t kMaxMicroseconds = 4'200'000'000'000'000;

/// Parses microseconds into nanoseconds. It works digit by digit, since a double would round
/// timestamps since the epoch enough to make slices overlap.
std::optional<int64_t> parse_microseconds(std::string_view microseconds) {
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  const bool negative = microseconds.starts_with('-');
  const size_t first = negative ? 1 : 0;
  size_t at = first;
  int64_t value = 0;
  for (; at < microseconds.size() && is_digit(microseconds[at]); ++at) {
    value = 10 * value + (microseconds[at] - '0');
    if (value > kMaxMicroseconds) return std::nullopt;
  }
  if (at == first) return std::nullopt;
  value *= 1000;
  if (at < microseconds.size() && microseconds[at] == '.') {
    constexpr std::array kPlaces{100, 10, 1};
    for (size_t place = 0; ++at < microseconds.size() && is_digit(microseconds[at]); ++place) {
      const int digit = microseconds[at] - '0';
      if (place < kPlaces.size()) {
        value += kPlaces[place] * digit;
      } else if (place == kPlaces.size() && digit >= 5) {
        ++value;
      }
    }
  }
  if (at == microseconds.size()) return negative ? -value : value;
  const std::optional<double> number = parse_number(microseconds);
  if (!number || std::abs(*number) > kMaxMicroseconds) return std::nullopt;
  return std::llround(static_cast<long double>(*number) * 1000);
}

void read_text(JsonScanner& json, std::string& text) {
  const char first = json.peek();
  if (first == '{' || first == '[') {
    json.skip_value();
  } else {
    text = json.scalar();
  }
}

}  // namespace

void TraceReader::read_events(JsonScanner& json) {
  json.array([&] { read_event(json); });
}

void TraceReader::read_event(JsonScanner& json) {
  inside_event_ = true;
  event_.phase = 0;
  event_.time = event_.duration = std::nullopt;
  for (std::string* text : {&event_.name, &event_.category, &event_.process, &event_.thread,
                            &event_.id, &event_.argument})
    text->clear();
  json.object([&](std::string_view key) { read_member(json, key); });
  inside_event_ = false;
  if (event_.phase == 0) return;
  json.confirm_profile();
  store_event(json);
}

void TraceReader::read_member(JsonScanner& json, std::string_view key) {
  if (key == "ph") {
    const std::string_view phase = json.scalar();
    event_.phase = phase.size() == 1 ? phase[0] : '?';
  } else if (key == "ts") {
    event_.time = parse_microseconds(json.scalar());
  } else if (key == "dur") {
    event_.duration = parse_microseconds(json.scalar());
  } else if (key == "name") {
    read_text(json, event_.name);
  } else if (key == "pid") {
    read_text(json, event_.process);
  } else if (key == "tid") {
    read_text(json, event_.thread);
  } else if (key == "cat") {
    read_text(json, event_.category);
  } else if (key == "id") {
    read_text(json, event_.id);
  } else if (const bool is_id = key == "id2";
             (is_id || (key == "args" && event_.phase != 'X')) && json.peek() == '{') {
    json.object([&](std::string_view inner) {
      if (is_id) {
        read_text(json, event_.id);
      } else if (inner == "name" || inner == "labels") {
        read_text(json, event_.argument);
      } else {
        json.skip_value();
      }
    });
  } else {
    json.skip_value();
  }
}

void TraceReader::store_event(const JsonScanner& json) {
  const Event& event = event_;
  if (event.phase == 'M') {
    if (event.name == "process_name") process_names_[event.process] = event.argument;
    if (event.name == "process_labels") process_labels_[event.process] = event.argument;
    if (event.name == "thread_name") thread_of(event.process, event.thread).name = event.argument;
    return;
  }
  if (std::string_view("XBEbeSF").find(event.phase) == std::string_view::npos) return;
  if (!event.time)
    json.fail("the event that ends here needs a 'ts' in microseconds, of at most 4.2e15");
  ++event_order_;
  if (event.phase == 'X' && event.duration >= 0) {
    thread_of(event.process, event.thread)
        .track.slices.push_back(
            {*event.time, *event.time + *event.duration, intern_label(), event_order_});
  } else if (event.phase == 'X') {
    // Chrome writes a slice that never ended without a duration, and Kineto with -1.
    ++unmatched_;
  } else if (event.phase == 'B' || event.phase == 'E') {
    thread_of(event.process, event.thread).endpoints.push_back(make_endpoint(event.phase == 'E'));
  } else {
    asynchronous_[{event.category, event.id}].push_back(
        make_endpoint(event.phase == 'e' || event.phase == 'F'));
  }
  if (threads_.size() > kMaxTracks)
    json.fail(fmt::format("it has more than the limit of {} threads", with_commas(kMaxTracks)));
}

TraceReader::Thread& TraceReader::thread_of(const std::string& process, const std::string& thread) {
  if (last_thread_ != nullptr && last_thread_->thread == thread && last_thread_->process == process)
    return *last_thread_;
  Thread*& known = threads_by_key_[key_.assign(process).append(1, '\0').append(thread)];
  if (known == nullptr) known = &threads_.emplace_back(process, thread);
  last_thread_ = known;
  return *known;
}

uint32_t TraceReader::intern_label() {
  key_.assign(event_.name).append(1, '\0').append(event_.category);
  const auto [entry, is_new] = label_indices_.try_emplace(key_, labels_.size());
  if (is_new) labels_.push_back({event_.name.empty() ? kUnnamed : event_.name, event_.category});
  return entry->second;
}

TraceReader::Endpoint TraceReader::make_endpoint(bool is_end) {
  if (!is_end) return {*event_.time, intern_label(), false, event_order_};
  const auto [entry, is_new] = end_name_indices_.try_emplace(event_.name, end_names_.size());
  if (is_new) end_names_.push_back(event_.name);
  return {*event_.time, entry->second, true, event_order_};
}

void TraceReader::pair_endpoints(std::deque<Endpoint>& endpoints, std::deque<Slice>& slices) {
  const auto earlier = [](const Endpoint& a, const Endpoint& b) {
    return std::pair(a.time, a.order) < std::pair(b.time, b.order);
  };
  if (!std::ranges::is_sorted(endpoints, earlier)) std::ranges::sort(endpoints, earlier);
  std::vector<Endpoint> open;
  for (; !endpoints.empty(); endpoints.pop_front()) {
    const Endpoint& endpoint = endpoints.front();
    if (!endpoint.is_end) {
      open.push_back(endpoint);
    } else if (open.empty()) {
      ++unmatched_;
    } else {
      const std::string& end_name = end_names_[endpoint.label];
      const std::string& begin_name = labels_[open.back().label].name;
      if (!end_name.empty() && end_name != begin_name && begin_name != kUnnamed &&
          ++misnamed_ends_ == 1)
        first_misnamed_end_ = fmt::format("the end of '{}' closes '{}'", end_name, begin_name);
      slices.push_back({open.back().time, endpoint.time, open.back().label, open.back().order});
      open.pop_back();
    }
  }
  unmatched_ += std::ssize(open);
}

Profile TraceReader::finish(std::vector<std::string>& warnings) {
  Timeline timeline;
  int64_t overlaps = 0;
  for (Thread& thread : threads_) {
    pair_endpoints(thread.endpoints, thread.track.slices);
    if (thread.track.slices.empty()) continue;
    overlaps += sort_and_nest(thread.track.slices);
    const std::string& process = process_names_[thread.process];
    // Threads often share a name, so each keeps its number.
    thread.track.process =
        fmt::format("{} {}", process.empty() ? "process" : process, thread.process);
    thread.track.name = fmt::format("{} / {} {}", thread.track.process,
                                    thread.name.empty() ? "thread" : thread.name, thread.thread);
    // Kineto names every process after the program, and only the label says which GPU it is.
    if (const std::string& label = process_labels_[thread.process]; !label.empty())
      thread.track.process += ", " + label;
    timeline.tracks.push_back(std::move(thread.track));
  }
  std::map<std::string, std::deque<Slice>> by_category;
  for (auto& [key, endpoints] : asynchronous_) pair_endpoints(endpoints, by_category[key.first]);
  for (auto& [category, slices] : by_category) {
    sort_and_nest(slices);
    if (!slices.empty())
      timeline.tracks.push_back({"asynchronous " + category, std::move(slices), true});
  }
  timeline.labels = std::move(labels_);
  if (unmatched_ > 0)
    warnings.push_back(
        fmt::format("{} events lack their beginning or end, and are left out", unmatched_));
  if (misnamed_ends_ > 0) {
    warnings.push_back(
        fmt::format("{} ends name other slices than the ones that they close ({}); each closes the "
                    "latest open slice, so these times may be wrong",
                    misnamed_ends_, first_misnamed_end_));
  }
  if (timeline.slice_count() == 0 && !timeline.tracks.empty())
    warnings.emplace_back("all its slices are asynchronous, and show only on a timeline");
  if (overlaps > 0)
    warnings.push_back(fmt::format(
        "{} slices partly overlap another on their thread, and count as its siblings", overlaps));
  return profile_of(std::move(timeline));
}

}  // namespace muzero::profile
