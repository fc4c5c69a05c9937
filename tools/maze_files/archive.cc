// libzip handles the container, and libdeflate the members, several times faster than zlib would.

#include "maze_files/archive.h"

#include <libdeflate.h>
#include <zip.h>

#include <cstring>
#include <deque>
#include <memory>

#include "core/text.h"
#include "maze/dataset.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

// Level 7 compresses better than zlib's default, but on a member larger than this it takes twice as
// long as level 6.
constexpr size_t kLargeMemberBytes = 1 << 20;
constexpr double kMaxDeflateRatio = 1032;

template <class T, class Free>
std::unique_ptr<T, Free> owned(T* pointer, Free free) {
  return {pointer, free};
}

/// Decompresses one member and verifies its checksum.
std::string read_member(zip_t* archive, const zip_stat_t& member,
                        libdeflate_decompressor* inflater) {
  const auto fail = [&](const std::string& problem) {
    return InputError(fmt::format("{}: {}", printable(member.name), problem));
  };
  const bool deflated = member.comp_method == ZIP_CM_DEFLATE;
  if (!deflated && member.comp_method != ZIP_CM_STORE)
    throw fail("it is neither deflated nor stored");
  const auto file = owned(zip_fopen_index(archive, member.index, ZIP_FL_COMPRESSED), zip_fclose);
  if (!file) throw fail(zip_strerror(archive));
  std::string stored(member.comp_size + kPadding, 0);
  stored.resize(member.comp_size);
  if (zip_fread(file.get(), stored.data(), stored.size()) != std::ssize(stored))
    throw fail("it is cut short or damaged");
  if (deflated) {
    if (static_cast<double>(member.size) >
        kMaxDeflateRatio * static_cast<double>(stored.size() + 1))
      throw fail("its stated size cannot be true");
    std::string bytes(member.size + kPadding, 0);
    bytes.resize(member.size);
    if (libdeflate_deflate_decompress(inflater, stored.data(), stored.size(), bytes.data(),
                                      bytes.size(), nullptr) != LIBDEFLATE_SUCCESS) {
      throw fail("it is damaged, or does not inflate to its stated size");
    }
    stored = std::move(bytes);
  }
  if (libdeflate_crc32(0, stored.data(), stored.size()) != member.crc)
    throw fail("it fails its checksum");
  return stored;
}

/// A libzip source for a member that is already deflated, which libzip then copies unchanged.
struct DeflatedSource {
  std::string bytes;
  size_t size;  // before compression
  uint32_t checksum;
  size_t read_offset = 0;

  static zip_int64_t callback(void* self, void* data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    DeflatedSource& member = *static_cast<DeflatedSource*>(self);
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_OPEN) member.read_offset = 0;
    if (command == ZIP_SOURCE_READ) {
      const size_t count = member.bytes.copy(static_cast<char*>(data), length, member.read_offset);
      member.read_offset += count;
      return static_cast<zip_int64_t>(count);
    }
    if (command != ZIP_SOURCE_STAT) return 0;
    auto* status = static_cast<zip_stat_t*>(data);
    zip_stat_init(status);
    status->valid = ZIP_STAT_SIZE | ZIP_STAT_COMP_SIZE | ZIP_STAT_CRC | ZIP_STAT_COMP_METHOD;
    status->size = member.size;
    status->comp_size = member.bytes.size();
    status->crc = member.checksum;
    status->comp_method = ZIP_CM_DEFLATE;
    return sizeof *status;
  }
};

}  // namespace

Members unzip(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  auto source =
      owned(zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error), zip_source_free);
  const auto archive = owned(zip_open_from_source(source.get(), ZIP_RDONLY, &error), zip_discard);
  const std::string problem = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive)
    throw InputError(bytes.starts_with("PK") ? "the archive is cut short or damaged: " + problem
                                             : "it is not a .zanj, which is a zip archive");
  std::ignore = source.release();  // the archive owns it now
  std::vector<zip_stat_t> listed(zip_get_num_entries(archive.get(), 0));
  double total = 0;
  for (size_t i = 0; i < listed.size(); ++i) {
    if (zip_stat_index(archive.get(), i, 0, &listed[i]) != 0)
      throw InputError(zip_strerror(archive.get()));
    total += static_cast<double>(std::max(listed[i].size, listed[i].comp_size));
    if (total > kMaxDatasetBytes)
      throw InputError(fmt::format("{}: with it the archive inflates past the limit of {}",
                                   printable(listed[i].name), readable_bytes(kMaxDatasetBytes)));
    if (listed[i].comp_size > bytes.size())
      throw InputError(fmt::format("{}: it is cut short", printable(listed[i].name)));
  }
  const auto inflater = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  Members members;
  for (const zip_stat_t& member : listed)
    members[member.name] = read_member(archive.get(), member, inflater.get());
  return members;
}

std::string zip(const Members& members) {
  constexpr zip_uint16_t kFirstDayOf1980 = 1 << 5 | 1;  // so that equal datasets give equal files
  std::deque<DeflatedSource> deflated;
  const auto buffer = owned(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  auto archive = owned(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_source_keep(buffer.get());
  const auto require = [&](bool worked) {
    if (!worked)
      throw Error(fmt::format("cannot make the archive: {}", zip_strerror(archive.get())));
  };
  const auto level_6 = owned(libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  const auto level_7 = owned(libdeflate_alloc_compressor(7), libdeflate_free_compressor);
  for (const auto& [name, bytes] : members) {
    const auto& deflater = bytes.size() > kLargeMemberBytes ? level_6 : level_7;
    const size_t capacity = libdeflate_deflate_compress_bound(deflater.get(), bytes.size());
    const auto packed = std::make_unique_for_overwrite<char[]>(capacity);
    const size_t size = libdeflate_deflate_compress(deflater.get(), bytes.data(), bytes.size(),
                                                    packed.get(), capacity);
    deflated.push_back(
        {{packed.get(), size}, bytes.size(), libdeflate_crc32(0, bytes.data(), bytes.size())});
    const zip_int64_t index = zip_file_add(
        archive.get(), name.c_str(),
        zip_source_function(archive.get(), DeflatedSource::callback, &deflated.back()), 0);
    require(index >= 0 && zip_file_set_dostime(archive.get(), index, 0, kFirstDayOf1980, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // closing has freed it
  zip_stat_t status;
  zip_source_stat(buffer.get(), &status);
  std::string bytes(status.size, 0);
  if (zip_source_open(buffer.get()) != 0 ||
      zip_source_read(buffer.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw Error("cannot read the archive back");
  return bytes;
}

}  // namespace muzero::maze
