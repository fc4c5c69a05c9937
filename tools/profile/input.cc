#include "profile/input.h"

#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::profile {
namespace {

constexpr double kMaxInputBytes = 16e9;
constexpr double kMaxCompressionRatio = 200;
constexpr double kInflationAllowance = 64e6;

void check_size(double bytes) {
  if (bytes > kMaxInputBytes)
    throw InputError("it is larger than the limit of " + readable_bytes(kMaxInputBytes));
}

/// Removes ANSI escape sequences and turns line ends into line feeds, in place. It keeps its state
/// between chunks, since one may end in the middle of a sequence.
class TextNormaliser {
 public:
  size_t operator()(char* text, size_t size) {
    if (state_ == State::text && std::memchr(text, '\r', size) == nullptr &&
        std::memchr(text, '\033', size) == nullptr)
      return size;
    size_t kept = 0;
    for (const char character : std::string_view(text, size)) {
      const State before = std::exchange(state_, State::text);
      if (before == State::escape && character == '[') {
        state_ = State::code;
      } else if (before == State::code && character >= ' ') {
        state_ = character < '@' ? State::code : State::text;
      } else if (character == '\033') {
        state_ = State::escape;
      } else if (character == '\r') {
        state_ = State::carriage_return;
        if (before != State::carriage_return) text[kept++] = '\n';
      } else if (character != '\n' || before != State::carriage_return) {
        text[kept++] = character;
      }
    }
    return kept;
  }

 private:
  enum class State : uint8_t { text, escape, code, carriage_return };
  State state_ = State::text;
};

Source utf16_source(Input& bytes, bool big_endian) {
  return [&bytes, big_endian, decoded = std::string()](char* to, size_t size) mutable {
    if (decoded.empty()) {
      std::string_view units = bytes.ahead(4).substr(0, Input::kWindow / 4);
      units.remove_suffix(units.size() % 2);
      if (units.size() > 2) {
        // A surrogate pair must not be split between two chunks.
        const auto high_byte = static_cast<uint8_t>(units[units.size() - (big_endian ? 2 : 1)]);
        if (is_high_surrogate(high_byte << 8)) units.remove_suffix(2);
      }
      decoded = from_utf16(units, big_endian);
      bytes.advance(units.size());
    }
    const size_t count = decoded.copy(to, size);
    decoded.erase(0, count);
    return count;
  };
}

}  // namespace

Input::Input(Source source)
    : source_(std::move(source)),
      buffer_(kWindow + 1),
      at_(buffer_.data()),
      end_(at_),
      counted_to_(at_) {}

void Input::refill(size_t count) {
  if (at_end_of_stream_) return;
  const std::string_view consumed(buffer_.data(), at_);
  const size_t last_line = consumed.rfind('\n');
  line();  // Counts the consumed lines before they leave the buffer.
  columns_consumed_ = last_line == std::string_view::npos
                          ? columns_consumed_ + std::ssize(consumed)
                          : static_cast<int64_t>(consumed.size() - last_line - 1);
  end_ = std::copy(at_, end_, buffer_.data());
  counted_to_ = at_ = buffer_.data();
  while (!at_end_of_stream_ && static_cast<size_t>(end_ - at_) < std::min(count, kWindow)) {
    const size_t got = source_(end_, at_ + kWindow - end_);
    at_end_of_stream_ = got == 0;
    end_ += got;
  }
  *end_ = 0;
}

Source Input::rest() {
  return [this](char* to, size_t size) {
    if (at_ == end_) return at_end_of_stream_ ? 0 : source_(to, size);
    const size_t count = std::string_view(at_, end_).copy(to, size);
    at_ += count;
    return count;
  };
}

int64_t Input::line() const {
  lines_consumed_ += std::count(counted_to_, static_cast<const char*>(at_), '\n');
  counted_to_ = at_;
  return lines_consumed_ + 1;
}

std::string Input::position() const {
  const std::string_view consumed(buffer_.data(), at_);
  const size_t last_line = consumed.rfind('\n');
  const size_t column = last_line == std::string_view::npos
                            ? 1 + columns_consumed_ + consumed.size()
                            : consumed.size() - last_line;
  return fmt::format("line {}, column {}", line(), column);
}

Source open_source(const Path& path) {
  const bool piped = path == "-";
  std::FILE* opened = piped ? stdin : std::fopen(path.c_str(), "rb");
  if (opened == nullptr) throw InputError(fmt::format("cannot read it: {}", std::strerror(errno)));
  const std::shared_ptr<std::FILE> file(opened, [piped](std::FILE* done) {
    if (!piped) std::fclose(done);
  });
  if (!piped && std::filesystem::is_regular_file(path))
    check_size(static_cast<double>(std::filesystem::file_size(path)));
  return [file, total = 0.0](char* to, size_t size) mutable {
    const size_t count = std::fread(to, 1, size, file.get());
    if (std::ferror(file.get()) != 0)
      throw InputError(fmt::format("cannot read it: {}", std::strerror(errno)));
    total += static_cast<double>(count);
    check_size(total);
    return count;
  };
}

Source gunzip_source(Input& compressed, bool& truncated) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    inflateEnd(done);
    delete done;
  });
  constexpr int kWithGzipHeader = 16;
  if (inflateInit2(stream.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  return [&compressed, &truncated, stream, bytes_in = 0.0, bytes_out = 0.0,
          between_members = false](char* to, size_t size) mutable {
    stream->next_out = reinterpret_cast<Bytef*>(to);
    stream->avail_out = static_cast<uInt>(size);
    while (stream->avail_out == size) {
      const std::string_view bytes = compressed.ahead(2);
      if (between_members && !bytes.starts_with("\x1f\x8b")) break;
      stream->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
      stream->avail_in = static_cast<uInt>(bytes.size());
      const int status = inflate(stream.get(), Z_NO_FLUSH);
      compressed.advance(bytes.size() - stream->avail_in);
      bytes_in += static_cast<double>(bytes.size() - stream->avail_in);
      between_members = status == Z_STREAM_END;
      if (between_members) inflateReset(stream.get());
      truncated = status == Z_BUF_ERROR;
      if (truncated) break;
      if (status < 0) {
        throw InputError(fmt::format("its gzip data is damaged before byte {}: {}",
                                     with_commas(bytes_in),
                                     stream->msg != nullptr ? stream->msg : zError(status)));
      }
    }
    const size_t count = size - stream->avail_out;
    bytes_out += static_cast<double>(count);
    check_size(bytes_out);
    if (bytes_out > kInflationAllowance + kMaxCompressionRatio * bytes_in) {
      throw InputError(fmt::format(
          "it inflates more than the limit of {} times; unpack it first if it really is a profile",
          kMaxCompressionRatio));
    }
    return count;
  };
}

Source plain_text_source(Input& bytes) {
  const std::string_view start = bytes.ahead(3);
  const bool big_endian = start.starts_with("\xfe\xff");
  const bool is_utf16 = big_endian || start.starts_with("\xff\xfe");
  if (is_utf16) {
    bytes.advance(2);
  } else if (start.starts_with("\xef\xbb\xbf")) {
    bytes.advance(3);
  }
  return [source = is_utf16 ? utf16_source(bytes, big_endian) : bytes.rest(),
          normalise = TextNormaliser()](char* to, size_t size) mutable {
    for (size_t count = 0; (count = source(to, size)) > 0;) {
      if (const size_t kept = normalise(to, count); kept > 0) return kept;
    }
    return size_t{0};
  };
}

void normalise_text(std::string& text) { text.resize(TextNormaliser()(text.data(), text.size())); }

}  // namespace muzero::profile
