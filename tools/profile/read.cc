#include "profile/read.h"

#include <utility>

#include "core/text.h"
#include "profile/dump.h"
#include "profile/table_reader.h"
#include "profile/trace_reader.h"

namespace muzero::profile {
namespace {

constexpr size_t kMostBytesOutsideJson = 256'000'000;
constexpr size_t kLongestLine = 64 << 10;

/// A notebook's texts are a string or a list of them.
void append_text(JsonScanner& json, std::string& text) {
  if (json.peek() == '[') {
    json.array([&] { json.peek() == '"' ? void(text += json.scalar()) : json.skip_value(); });
  } else {
    json.peek() == '"' ? void(text += json.scalar()) : json.skip_value();
  }
}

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

  void search(int number, Reading& reading) {
    read_tables(std::move(source_), fmt::format("cell {}, source, ", number), reading);
    for (std::string* text : {&printed_, &errors_, &results_}) {
      read_tables(std::move(*text) + (text == &printed_ ? piece_ : ""),
                  fmt::format("cell {}, output, ", number), reading);
    }
  }

 private:
  void read_output(JsonScanner& json) {
    bool to_errors = false;
    json.object([&](std::string_view key) {
      if (key == "text") {
        append_text(json, piece_);
      } else if (key == "name") {
        to_errors = json.scalar() == "stderr";
      } else if (key == "data") {
        json.object([&](std::string_view type) {
          type == "text/plain" ? append_text(json, results_ += '\n') : json.skip_value();
        });
      } else {
        json.skip_value();
      }
    });
    // A stream comes in pieces that may end in the middle of a row.
    (to_errors ? errors_ : printed_) += std::exchange(piece_, "");
  }

  std::string source_, printed_, errors_, results_, piece_;
};

/// Text in which JSON documents and printed tables may follow each other.
class TextReader {
 public:
  TextReader(Input& in, Reading& reading) : in_(in), reading_(reading), tables_(reading, "") {}

  void read() {
    while (!in_.ahead(1).empty()) {
      if (at_json()) read_json();
      read_line();
    }
    tables_.finish();
    if (!reading_.profiles.empty()) return;
    throw InputError(!doubt_.empty() ? doubt_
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
    bool whole = false;
    for (std::string_view window; !whole && !(window = in_.ahead(1)).empty();) {
      const std::string_view piece = window.substr(0, window.find('\n'));
      whole = piece.size() < window.size();
      if (piece.find('\0') != std::string_view::npos && reading_.profiles.empty()) {
        throw InputError(in_.place() +
                         ": it holds binary data, and is no cProfile dump or gzip file");
      }
      line += piece.substr(0, kLongestLine - line.size());
      in_.advance(piece.size() + (whole ? 1 : 0));
      if ((text_bytes_ += piece.size() + 1) > kMostBytesOutsideJson) {
        throw InputError("its plain text is longer than the limit of " +
                         readable_bytes(kMostBytesOutsideJson));
      }
    }
    tables_.read_line(std::move(line), line_++, whole);
  }

  void read_json() {
    JsonScanner json(in_);
    std::optional<TraceReader> trace;
    const bool bare = json.peek() == '[';
    try {
      bare ? trace.emplace().read_events(json)
           : json.object([&](std::string_view key) { read_member(json, key, trace); });
      if (!json.trusted() && doubt_.empty())
        doubt_ = "its JSON has no 'traceEvents', no events with a 'ph' and no notebook's 'cells'";
    } catch (const SyntaxError& error) {
      if (json.trusted()) throw;
      if (doubt_.empty()) doubt_ = error.what();
    } catch (const CutShort&) {
      // A bare array is allowed to stay open.
      doubt_ = in_.place() + ": it is cut short";
      if (json.trusted() && (!bare || trace->inside_event())) {
        reading_.warnings.push_back(doubt_ + "; what came before is used");
      }
    }
    if (trace && json.trusted()) {
      tables_.finish();
      Profile profile = trace->finish(reading_.warnings);
      if (!profile.timeline->tracks.empty()) reading_.profiles.push_back(std::move(profile));
      if (doubt_.empty()) doubt_ = "its trace has no slices: no X events, and no B with its E";
    }
    line_ = in_.line();
  }

  void read_member(JsonScanner& json, std::string_view key, std::optional<TraceReader>& trace) {
    if (key == "traceEvents") {
      json.trust();
      (trace ? *trace : trace.emplace()).read_events(json);
    } else if (key == "cells") {
      json.trust();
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
      } catch (const CutShort&) {
        cell.search(++number, reading_);
        throw;
      }
      cell.search(++number, reading_);
    });
    doubt_ = "no cell of this notebook holds rows that pstats printed";
  }

  Input& in_;
  Reading& reading_;
  TableReader tables_;
  int64_t line_ = 1;
  size_t text_bytes_ = 0;
  std::string doubt_;  // the likeliest reason, should nothing be found
};

void read_unpacked(Input& bytes, Reading& reading) {
  if (bytes.ahead(2).empty()) throw InputError("it is empty");
  if (!looks_like_dump(bytes.ahead(2))) {
    Input text(plain_text(bytes));
    TextReader(text, reading).read();
    return;
  }
  std::string dump;
  for (std::string_view window; !(window = bytes.ahead(1)).empty(); bytes.advance(window.size())) {
    if (dump.append(window).size() > kMostBytesOutsideJson)
      throw InputError("a dump may be at most " + readable_bytes(kMostBytesOutsideJson));
  }
  read_dumps(dump, reading);
}

}  // namespace

Reading read_profiles(const std::function<Source()>& open, const std::string& name) {
  Reading reading;
  bool cut = false;
  try {
    Input stored(open());
    if (stored.ahead(2).starts_with("\x1f\x8b")) {
      Input inflated(gunzipped(stored, cut));
      read_unpacked(inflated, reading);
    } else {
      read_unpacked(stored, reading);
    }
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}: {}{}", name, error.what(), cut ? " (its gzip data is cut short)" : ""));
  }
  if (cut) reading.warnings.emplace_back("its gzip data is cut short");
  for (std::string& warning : reading.warnings) warning.insert(0, name + ": ");
  for (Profile& profile : reading.profiles)
    profile.title = profile.title.empty() ? name : name + ", " + profile.title;
  return reading;
}

}  // namespace muzero::profile
