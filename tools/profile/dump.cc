#include "profile/dump.h"

#include <cmath>
#include <cstring>
#include <map>

#include "core/text.h"
#include "profile/json_scanner.h"
#include "profile/names.h"

namespace muzero::profile {
namespace {

constexpr int kMaxMarshalDepth = 16;
constexpr size_t kMaxValues = 10'000'000;
constexpr size_t kMaxNameBytes = 256'000'000;
/// Set in a type code if later values may refer to this one. CPython calls it FLAG_REF.
constexpr uint8_t kReferenceFlag = 0x80;

/// A Python value, as `marshal` stores it.
struct Value {
  enum Kind : uint8_t { none, number, text, list, dictionary } kind = none;
  long double amount = 0;
  std::string_view bytes;
  std::vector<const Value*> items;  // in a dictionary, keys and values alternate
};

/// Parses the subset of Python's `marshal` format that profiles use.
class Unmarshaller {
 public:
  explicit Unmarshaller(std::string_view bytes) : all_(bytes), rest_(bytes) {}

  bool at_end() const { return rest_.find_first_not_of("\r\n") == std::string_view::npos; }
  void open_dictionary() {
    if (!looks_like_dump(rest_)) fail("what follows the dump is not another");
    referable_.clear();
    interned_.clear();
    if ((read_raw<uint8_t>() & kReferenceFlag) != 0) referable_.push_back(&values_.emplace_back());
  }

  /// Reads the next value, or returns null at the end of a dictionary.
  const Value* read(int depth = 0) {
    if (depth > kMaxMarshalDepth)
      fail(fmt::format("it nests deeper than the limit of {}", kMaxMarshalDepth));
    if (values_.size() > kMaxValues)
      fail(fmt::format("it has more than the limit of {} values", with_commas(kMaxValues)));
    const auto type_byte = read_raw<uint8_t>();
    const char code = static_cast<char>(type_byte & ~kReferenceFlag);
    if (code == '0') return nullptr;
    if (code == 'r' || code == 'R') {
      const std::vector<const Value*>& targets = code == 'r' ? referable_ : interned_;
      const auto index = read_raw<uint32_t>();
      if (index >= targets.size()) fail("a reference points nowhere");
      return targets[index];
    }
    Value& value = values_.emplace_back();
    if ((type_byte & kReferenceFlag) != 0) referable_.push_back(&value);
    if (code == 't') interned_.push_back(&value);
    read_payload(value, code, depth);
    return &value;
  }

  const Value& read_required(int depth = 0) {
    const Value* value = read(depth);
    if (value == nullptr) fail("a value is missing");
    return *value;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("byte {}: {}", all_.size() - rest_.size(), problem));
  }

 private:
  std::string_view take(size_t count) {
    if (count > rest_.size()) throw TruncatedInput();
    rest_.remove_prefix(count);
    return {rest_.data() - count, count};
  }

  template <class T>
  T read_raw() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// A Python `long` is a signed digit count, followed by 15-bit digits.
  long double read_long() {
    const int64_t digits = read_raw<int32_t>();
    if (std::abs(digits) > 5) fail("a count is too large");
    long double sum = 0;
    for (int i = 0; i < std::abs(digits); ++i)
      sum += std::ldexp(static_cast<long double>(read_raw<uint16_t>()), 15 * i);
    return digits < 0 ? -sum : sum;
  }

  void read_payload(Value& value, char code, int depth) {
    const auto code_is_one_of = [&](std::string_view codes) {
      return codes.find(code) != std::string_view::npos;
    };
    if (code_is_one_of("iIlgf")) {
      value.kind = Value::number;
      if (code == 'i') value.amount = read_raw<int32_t>();
      if (code == 'I') value.amount = read_raw<int64_t>();
      if (code == 'l') value.amount = read_long();
      if (code == 'g') value.amount = read_raw<double>();
      if (code == 'f') value.amount = parse_number(take(read_raw<uint8_t>())).value_or(NAN);
    } else if (code_is_one_of("zZaAuts")) {
      value = {.kind = Value::text,
               .bytes = take(code_is_one_of("zZ") ? read_raw<uint8_t>() : read_raw<uint32_t>())};
    } else if (code_is_one_of("([)")) {
      value.kind = Value::list;
      const uint32_t count = code == ')' ? read_raw<uint8_t>() : read_raw<uint32_t>();
      for (uint32_t i = 0; i < count; ++i) value.items.push_back(&read_required(depth + 1));
    } else if (code == '{') {
      value.kind = Value::dictionary;
      while (const Value* key = read(depth + 1))
        value.items.insert(value.items.end(), {key, &read_required(depth + 1)});
    } else if (!code_is_one_of("NTF")) {
      fail(fmt::format("'{}' is no type that a profile holds", printable({&code, 1})));
    }
  }

  std::string_view all_, rest_;
  std::deque<Value> values_;
  std::vector<const Value*> referable_, interned_;
};

/// Turns the entries of a pstats dictionary into rows and edges.
class DumpReader {
 public:
  explicit DumpReader(Unmarshaller& in) : in_(in) {}

  void read_entries(Profile& profile) {
    while (const Value* key = in_.read()) {
      const Value& entry = in_.read_required();
      if (key->items.size() == 1 && key->items[0]->bytes == "__sampled__") {
        profile.sampled = true;
        continue;
      }
      if (entry.kind != Value::list || entry.items.size() != 5 ||
          entry.items[4]->kind != Value::dictionary) {
        in_.fail("an entry is not (primitive calls, calls, self time, total time, callers)");
      }
      Row row = row_of(name_of(*key), entry);
      // A function's entry has its primitive calls first, while a caller's entry has them second.
      std::swap(row.calls, row.primitive_calls);
      const std::vector<const Value*>& callers = entry.items[4]->items;
      for (size_t i = 0; i < callers.size(); i += 2) {
        const Value& calls = *callers[i + 1];
        const bool timed = calls.kind == Value::list && calls.items.size() == 4;
        profile.edges.push_back(
            {name_of(*callers[i]),
             timed ? row_of(name_of(*key), calls) : Row{name_of(*key), count(calls), count(calls)},
             timed});
      }
      profile.rows.push_back(std::move(row));
    }
  }

 private:
  double number(const Value& value) const {
    if (value.kind != Value::number || !(std::abs(value.amount) < 9e18L))
      in_.fail("a count or time is not a number below 9e18");
    return static_cast<double>(value.amount);
  }
  int64_t count(const Value& value) const {
    if (number(value) < 0) in_.fail("a count is negative");
    return static_cast<int64_t>(value.amount);
  }
  Row row_of(std::string name, const Value& tuple) const {
    return {std::move(name), count(*tuple.items[0]), count(*tuple.items[1]),
            number(*tuple.items[2]), number(*tuple.items[3])};
  }

  std::string name_of(const Value& key) {
    if (key.kind != Value::list || key.items.size() != 3 || key.items[0]->kind != Value::text ||
        key.items[2]->kind != Value::text) {
      in_.fail("a key is not (file, line, function)");
    }
    // References let a small file repeat a long name without end.
    name_bytes_ += 32 + key.items[0]->bytes.size() + key.items[2]->bytes.size();
    if (name_bytes_ > kMaxNameBytes)
      in_.fail("its names take more than the limit of " + readable_bytes(kMaxNameBytes));
    const double line = key.items[1]->kind == Value::none ? 0 : number(*key.items[1]);
    return Location{std::string(key.items[0]->bytes), static_cast<int64_t>(line),
                    std::string(key.items[2]->bytes)}
        .name();
  }

  Unmarshaller& in_;
  size_t name_bytes_ = 0;
};

/// Writes pstats keys and entries in the `marshal` format.
class Marshaller {
 public:
  void write_key(const std::string& name) {
    const Location location = Location::of(name);
    bytes += ")\3";
    write_string(location.file);
    write_integer(location.line);
    write_string(location.function);
  }
  /// Starts a tuple, and writes two counts and the row's two times into it.
  void write_stats(char tuple_size, int64_t first_count, int64_t second_count, const Row& row) {
    bytes += {')', tuple_size};
    write_integer(first_count);
    write_integer(second_count);
    write_raw('g', row.self_seconds);
    write_raw('g', row.total_seconds);
  }
  void write_integer(int64_t number) {
    if (number >= INT32_MIN && number <= INT32_MAX) {
      write_raw('i', static_cast<int32_t>(number));
      return;
    }
    std::string digits;
    for (uint64_t rest = number < 0 ? -static_cast<uint64_t>(number) : number; rest > 0;
         rest >>= 15) {
      digits += {static_cast<char>(rest & 0xff), static_cast<char>(rest >> 8 & 0x7f)};
    }
    write_raw('l', static_cast<int32_t>(digits.size() / 2) * (number < 0 ? -1 : 1));
    bytes += digits;
  }

  std::string bytes;

 private:
  template <class T>
  void write_raw(char code, T value) {
    bytes.append(1, code).append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void write_string(const std::string& given) {
    const std::string valid = valid_utf8(given);
    write_raw('u', static_cast<int32_t>(valid.size()));
    bytes += valid;
  }
};

}  // namespace

bool looks_like_dump(std::string_view start) {
  if (start.size() < 2 || (start[0] & 0x7f) != '{') return false;
  const int second = start[1] & 0x7f;
  return second == '(' || second == ')' || second == '0';
}

void read_dumps(std::string_view bytes, ReadResult& reading) {
  Unmarshaller in(bytes);
  DumpReader reader(in);
  for (bool truncated = false; !truncated && !in.at_end();) {
    Profile profile;
    in.open_dictionary();
    try {
      reader.read_entries(profile);
    } catch (const TruncatedInput&) {
      if (profile.rows.empty() && reading.profiles.empty())
        in.fail("it is cut short before its first function");
      reading.warnings.push_back(
          fmt::format("it is cut short after {} functions", profile.rows.size()));
      truncated = true;
      profile.partial = true;
      profile.has_totals = false;
    }
    profile.set_totals_from_rows();
    reading.profiles.push_back(std::move(profile));
  }
}

std::string to_dump(const Profile& profile) {
  // A dictionary has each name once.
  const Profile unique = merge({Profile{.rows = profile.rows, .edges = profile.edges}, {}});
  std::map<std::string, std::vector<const Edge*>> callers;
  for (const Edge& edge : unique.edges) callers[edge.callee.name].push_back(&edge);
  Marshaller out{"{"};
  for (const Row& row : unique.rows) {
    out.write_key(row.name);
    out.write_stats(5, row.primitive_calls, row.calls, row);
    out.bytes += '{';
    for (const Edge* edge : callers[row.name]) {
      out.write_key(edge->caller);
      if (edge->timed) {
        out.write_stats(4, edge->callee.calls, edge->callee.primitive_calls, edge->callee);
      } else {
        out.write_integer(edge->callee.calls);
      }
    }
    out.bytes += '0';
  }
  return out.bytes + '0';
}

}  // namespace muzero::profile
