#include "metrics/tensorboard.h"

#include <crc32c/crc32c.h>

#include <chrono>

#include "core/bytes.h"

namespace muzero {
namespace {

// Each is a field's number × 8 + its wire type, from TensorFlow's event.proto and summary.proto.
constexpr char kWallTime = 1 * 8 + 1;
constexpr char kStep = 2 * 8 + 0;
constexpr char kFileVersion = 3 * 8 + 2;
constexpr char kSummary = 5 * 8 + 2;
constexpr char kSummaryValue = 1 * 8 + 2;
constexpr char kTag = 1 * 8 + 2;
constexpr char kSimpleValue = 2 * 8 + 5;

template <class T>
std::string raw(T value) {
  return std::string(bytes_of(std::span(&value, 1)));
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string length_delimited(char field, const std::string& bytes) {
  return field + varint(bytes.size()) + bytes;
}

std::string with_masked_crc32c(const std::string& bytes) {
  return bytes + raw<uint32_t>(std::rotr(crc32c::Crc32c(bytes), 15) + 0xa282ead8);
}

std::string record(const std::string& fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event = kWallTime + raw(now.count()) + fields;
  return with_masked_crc32c(raw<uint64_t>(event.size())) + with_masked_crc32c(event);
}

/// The step of an event that `record` wrote. The header has none, and counts as 0.
uint64_t step_of(std::string_view event) {
  constexpr size_t kStepAt = 1 + sizeof(double);
  if (event.size() <= kStepAt || event[kStepAt] != kStep) return 0;
  uint64_t step = 0;
  for (size_t at = kStepAt + 1, shift = 0; at < event.size() && shift < 64; ++at, shift += 7) {
    step |= (static_cast<uint64_t>(event[at]) & 0x7f) << shift;
    if ((event[at] & 0x80) == 0) break;
  }
  return step;
}

}  // namespace

std::string events_header() { return record(length_delimited(kFileVersion, "brain.Event:2")); }

std::string scalars_event(int64_t step, const Scalars& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += length_delimited(
        kSummaryValue, length_delimited(kTag, tag) + kSimpleValue + raw(static_cast<float>(value)));
  }
  return record(kStep + varint(step) + length_delimited(kSummary, summary));
}

size_t events_size_through(std::string_view file, int64_t last_step) {
  constexpr size_t kChecksumBytes = sizeof(uint32_t);
  constexpr size_t kHeadBytes = sizeof(uint64_t) + kChecksumBytes;
  std::string_view rest = file;
  while (rest.size() >= kHeadBytes) {
    const auto length = ByteReader(rest).next<uint64_t>();
    const std::string event(rest.substr(kHeadBytes, length));
    const std::string whole = with_masked_crc32c(raw(length)) + with_masked_crc32c(event);
    if (!rest.starts_with(whole) || std::cmp_greater(step_of(event), last_step)) break;
    rest.remove_prefix(whole.size());
  }
  return file.size() - rest.size();
}

}  // namespace muzero
