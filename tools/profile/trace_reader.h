#pragma once

#include <map>
#include <unordered_map>

#include "profile/json_scanner.h"
#include "profile/profile.h"

namespace muzero::profile {

/// Reads the events of one Chrome trace, and turns them into a profile.
class TraceReader {
 public:
  /// Reads the array of events. If the input is truncated, the complete events are kept.
  void read_events(JsonScanner& json);
  bool inside_event() const { return inside_event_; }
  Profile finish(std::vector<std::string>& warnings);

 private:
  struct Event {
    char phase = 0;
    std::string name, category, process, thread, id, argument;
    std::optional<int64_t> time, duration;
  };
  /// A begin or end event. They are kept until all have been read and can be paired.
  struct Endpoint {
    int64_t time;
    /// An index into `labels_`, or into `end_names_` for an end event, which makes no slice of its
    /// own.
    uint32_t label : 31;
    uint32_t is_end : 1;
    uint32_t order;
  };
  struct Thread {
    std::string process, thread, name;
    Track track;
    std::deque<Endpoint> endpoints;
  };

  void read_event(JsonScanner& json);
  void read_member(JsonScanner& json, std::string_view key);
  void store_event(const JsonScanner& json);
  Thread& thread_of(const std::string& process, const std::string& thread);
  uint32_t intern_label();
  Endpoint make_endpoint(bool is_end);
  void pair_endpoints(std::deque<Endpoint>& endpoints, std::deque<Slice>& slices);

  Event event_;
  bool inside_event_ = false;
  uint32_t event_order_ = 0;  // the latest event's place in the file, which breaks ties in time
  int64_t unmatched_ = 0;
  int64_t misnamed_ends_ = 0;
  std::string first_misnamed_end_;
  std::string key_;
  std::vector<Label> labels_;
  std::unordered_map<std::string, uint32_t> label_indices_;
  std::vector<std::string> end_names_;
  std::unordered_map<std::string, uint32_t> end_name_indices_;
  std::deque<Thread> threads_;
  std::unordered_map<std::string, Thread*> threads_by_key_;
  Thread* last_thread_ = nullptr;
  std::map<std::string, std::string> process_names_, process_labels_;
  /// Keyed by category and id.
  std::map<std::pair<std::string, std::string>, std::deque<Endpoint>> asynchronous_;
};

}  // namespace muzero::profile
