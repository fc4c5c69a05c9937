#include "profile/read.h"

#include <utility>

#include "core/text.h"
#include "profile/dump.h"
#include "profile/table_reader.h"
#include "profile/trace_reader.h"

namespace muzero::profile {
namespace {

constexpr size_t kMaxBytesOutsideJson = 256'000'000;
constexpr size_t kMaxLineBytes = 64 << 10;

/// Appends a text field of a notebook, which is a string or a list of strings.
void append_text(JsonScanner& json, std::string& text) {
  const auto append_string = [&] {
    if (json.peek() == '"') {
      text += json.scalar();
    } else {
      json.skip_value();
    }
  };
  if (json.peek() == '[') {
    json.array(append_string);
  } else {
    append_string();
  }
}

/// Collects the source and outputs of one Jupyter notebook cell, and finds pstats tables in them.
class CellReader {
 public:
  void read(JsonScanner& json) {
    json.object([&](std::string_view key) {
      if (key == "source") {
        append_text(json, source_);
      } else if (key == "outputs") {
        json.array([&] { read_output(json); });
      } else {
        json.skip_value();
      }
    });
  }

  void find_tables(int number, ReadResult& reading) {
    read_tables(std::move(source_), fmt::format("cell {}, source, ", number), reading);
    const std::string output_prefix = fmt::format("cell {}, output, ", number);
    // If the notebook was truncated, the last output is still in `current_output_`.
    read_tables(std::move(stdout_) + current_output_, output_prefix, reading);
    read_tables(std::move(stderr_), output_prefix, reading);
    read_tables(std::move(results_), output_prefix, reading);
  }

 private:
  void read_output(JsonScanner& json) {
    bool is_stderr = false;
    json.object([&](std::string_view key) {
      if (key == "text") {
        append_text(json, current_output_);
      } else if (key == "name") {
        is_stderr = json.scalar() == "stderr";
      } else if (key == "data") {
        json.object([&](std::string_view type) {
          if (type == "text/plain") {
            results_ += '\n';
            append_text(json, results_);
          } else {
            json.skip_value();
          }
        });
      } else {
        json.skip_value();
      }
    });
    // A stream comes in pieces that may end in the middle of a row.
    std::string& stream = is_stderr ? stderr_ : stdout_;
    stream += std::exchange(current_output_, "");
  }

  std::string source_, stdout_, stderr_, results_, current_output_;
};

/// Reads text in which JSON documents and printed tables may follow each other.
class TextReader {
 public:
  TextReader(Input& in, ReadResult& reading) : in_(in), reading_(reading), tables_(reading, "") {}

  void read() {
    while (!in_.ahead(1).empty()) {
      if (at_json()) read_json();
      read_line();
    }
    tables_.finish();
    if (!reading_.profiles.empty()) return;
    throw InputError(!failure_reason_.empty()
                         ? failure_reason_
                         : "it holds no profile: no cProfile dump, no rows that pstats "
                           "printed and no Chrome trace");
  }

 private:
  bool at_json() {
    const std::string_view text = in_.ahead(1024).substr(0, 1024);
    const size_t first = text.find_first_not_of(" \t");
    const size_t second =
        first == std::string_view::npos ? first : text.find_first_not_of(" \t\n", first + 1);
    return second != std::string_view::npos && ((text[first] == '{' && text[second] == '"') ||
                                                (text[first] == '[' && text[second] == '{'));
  }

  void read_line() {
    std::string line;
    bool has_line_end = false;
    for (std::string_view window; !has_line_end && !(window = in_.ahead(1)).empty();) {
      const std::string_view piece = window.substr(0, window.find('\n'));
      has_line_end = piece.size() < window.size();
      if (piece.find('\0') != std::string_view::npos && reading_.profiles.empty()) {
        throw InputError(in_.position() +
                         ": it holds binary data, and is no cProfile dump or gzip file");
      }
      line += piece.substr(0, kMaxLineBytes - line.size());
      in_.advance(piece.size() + (has_line_end ? 1 : 0));
      text_bytes_ += piece.size() + 1;
      if (text_bytes_ > kMaxBytesOutsideJson) {
        throw InputError("its plain text is longer than the limit of " +
                         readable_bytes(kMaxBytesOutsideJson));
      }
    }
    tables_.read_line(std::move(line), line_++, has_line_end);
  }

  void read_json() {
    JsonScanner json(in_);
    std::optional<TraceReader> trace;
    const bool is_bare_array = json.peek() == '[';
    try {
      if (is_bare_array) {
        trace.emplace().read_events(json);
      } else {
        json.object([&](std::string_view key) { read_member(json, key, trace); });
      }
      if (!json.is_profile() && failure_reason_.empty())
        failure_reason_ =
            "its JSON has no 'traceEvents', no events with a 'ph' and no notebook's 'cells'";
    } catch (const SyntaxError& error) {
      if (json.is_profile()) throw;
      if (failure_reason_.empty()) failure_reason_ = error.what();
    } catch (const TruncatedInput&) {
      // A bare array is allowed to stay open.
      failure_reason_ = in_.position() + ": it is cut short";
      if (json.is_profile() && (!is_bare_array || trace->inside_event())) {
        reading_.warnings.push_back(failure_reason_ + "; what came before is used");
      }
    }
    if (trace && json.is_profile()) {
      tables_.finish();
      Profile profile = trace->finish(reading_.warnings);
      if (!profile.timeline->tracks.empty()) reading_.profiles.push_back(std::move(profile));
      if (failure_reason_.empty())
        failure_reason_ = "its trace has no slices: no X events, and no B with its E";
    }
    line_ = in_.line();
  }

  void read_member(JsonScanner& json, std::string_view key, std::optional<TraceReader>& trace) {
    if (key == "traceEvents") {
      json.confirm_profile();
      if (!trace) trace.emplace();
      trace->read_events(json);
    } else if (key == "cells") {
      json.confirm_profile();
      tables_.finish();
      read_cells(json);
    } else {
      json.skip_value();
    }
  }

  void read_cells(JsonScanner& json) {
    int number = 0;
    json.array([&] {
      CellReader cell;
      try {
        cell.read(json);
      } catch (const TruncatedInput&) {
        cell.find_tables(++number, reading_);
        throw;
      }
      cell.find_tables(++number, reading_);
    });
    failure_reason_ = "no cell of this notebook holds rows that pstats printed";
  }

  Input& in_;
  ReadResult& reading_;
  TableReader tables_;
  int64_t line_ = 1;
  size_t text_bytes_ = 0;
  std::string failure_reason_;  // the error to report if no profile is found
};

void read_uncompressed(Input& bytes, ReadResult& reading) {
  if (bytes.ahead(2).empty()) throw InputError("it is empty");
  if (!looks_like_dump(bytes.ahead(2))) {
    Input text(plain_text_source(bytes));
    TextReader(text, reading).read();
    return;
  }
  std::string dump;
  for (std::string_view window; !(window = bytes.ahead(1)).empty(); bytes.advance(window.size())) {
    if (dump.append(window).size() > kMaxBytesOutsideJson)
      throw InputError("a dump may be at most " + readable_bytes(kMaxBytesOutsideJson));
  }
  read_dumps(dump, reading);
}

}  // namespace

ReadResult read_profiles(const std::function<Source()>& open, const std::string& name) {
  ReadResult reading;
  bool truncated = false;
  try {
    Input stored(open());
    if (stored.ahead(2).starts_with("\x1f\x8b")) {
      Input inflated(gunzip_source(stored, truncated));
      read_uncompressed(inflated, reading);
    } else {
      read_uncompressed(stored, reading);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}{}", name, error.what(),
                                 truncated ? " (its gzip data is cut short)" : ""));
  }
  if (truncated) reading.warnings.emplace_back("its gzip data is cut short");
  for (std::string& warning : reading.warnings) warning.insert(0, name + ": ");
  for (Profile& profile : reading.profiles)
    profile.title = profile.title.empty() ? name : name + ", " + profile.title;
  return reading;
}

}  // namespace muzero::profile
