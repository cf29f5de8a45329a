#include "api/output_files.h"

#include <algorithm>

#include "codec/record.h"
#include "transfer/pack.h"

namespace gpuyard::api {
namespace {

constexpr std::int64_t chunk_size = 1 << 20;

}  // namespace

Result<std::vector<OutputFile>> files_in(const transfer::OutputDepot& depot,
                                         const transfer::PackId& pack) {
  const auto header =
      TRY(transfer::decode_pack_header(TRY(depot.read(pack, 0, transfer::pack_header_size))));
  const auto listing = TRY(transfer::decode_pack_listing(
      header, TRY(depot.read(pack, transfer::pack_header_size, header.listing_size))));
  std::vector<OutputFile> files;
  std::int64_t offset = header.contents_at();
  for (const transfer::Entry& entry : listing.entries) {
    if (entry.kind != transfer::EntryKind::file) continue;
    files.push_back({entry.path, entry.size, offset});
    offset += entry.size;
  }
  return files;
}

Followers::Source contents_of(const transfer::OutputDepot& depot, const transfer::PackId& pack,
                              const OutputFile& file) {
  return [&depot, pack, at = file.offset, end = file.offset + file.size]() mutable -> Result<Step> {
    if (at == end) return Step{.then = Step::finish};
    std::string chunk = TRY(depot.read(pack, at, std::min(chunk_size, end - at)));
    if (chunk.empty()) return fail(Fault::not_found, "these outputs have just expired");
    at += std::ssize(chunk);
    return Step{std::move(chunk), Step::go_on};
  };
}

}  // namespace gpuyard::api

namespace gpuyard::codec {

using api::OutputFile;

const Type& describe(Tag<OutputFile> /*unused*/) {
  static const Record type("OutputFile", {
                                             field<&OutputFile::path>("path"),
                                             field<&OutputFile::size>("size", "in bytes"),
                                         });
  return type;
}

}  // namespace gpuyard::codec
