#pragma once

#include <map>
#include <unordered_map>

#include "profile/json_scanner.h"
#include "profile/profile.h"

namespace muzero::profile {

/// Gathers the events of one Chrome trace.
class TraceReader {
 public:
  /// Reads the array of events. If it is cut short, all the whole events have been kept.
  void read_events(JsonScanner& json);
  bool inside_event() const { return inside_event_; }
  Profile finish(std::vector<std::string>& warnings);

 private:
  struct Event {
    char phase = 0;
    std::string name, category, process, thread, id, argument;
    std::optional<int64_t> time, duration;
  };
  /// A beginning or an end, until all are known and can be paired.
  struct Mark {
    int64_t time;
    /// An end has an index into `end_names_` instead, since it makes no slice of its own.
    uint32_t label : 31;
    uint32_t is_end : 1;
    uint32_t order;
  };
  struct Thread {
    std::string process, thread, name;
    Track track;
    std::deque<Mark> marks;
  };

  void read_event(JsonScanner& json);
  void read_member(JsonScanner& json, std::string_view key);
  void keep_event(const JsonScanner& json);
  Thread& thread_of(const std::string& process, const std::string& thread);
  uint32_t label();
  Mark mark(bool is_end);
  void pair_marks(std::deque<Mark>& marks, std::deque<Slice>& slices);

  Event event_;
  bool inside_event_ = false;
  uint32_t order_ = 0;
  int64_t unmatched_ = 0;
  int64_t misnamed_ends_ = 0;
  std::string first_misnamed_end_;
  std::string key_;
  std::vector<Label> labels_;
  std::unordered_map<std::string, uint32_t> label_numbers_;
  std::vector<std::string> end_names_;
  std::unordered_map<std::string, uint32_t> end_name_numbers_;
  std::deque<Thread> threads_;
  std::unordered_map<std::string, Thread*> threads_by_key_;
  Thread* last_thread_ = nullptr;
  std::map<std::string, std::string> process_names_, process_labels_;
  std::map<std::pair<std::string, std::string>, std::deque<Mark>>
      asynchronous_;  // by category and id
};

}  // namespace muzero::profile
