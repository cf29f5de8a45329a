#include "protocol/client_file.h"

#include "codec/documents.h"
#include "codec/json.h"
#include "codec/record.h"
#include "codec/yaml.h"
#include "os/file.h"
#include "os/system.h"

namespace gpuyard::codec {

const Type& describe(Tag<protocol::ClientFile> /*unused*/) {
  using protocol::ClientFile;
  static const Record type("client.yaml",
                           {
                               field<&ClientFile::url>("url").required(),
                               field<&ClientFile::token>("token").required(),
                               field<&ClientFile::ca>("ca"),
                               field<&ClientFile::server_name>("server_name"),
                           },
                           {.sparse = true});
  return type;
}

}  // namespace gpuyard::codec

namespace gpuyard::protocol {

std::string default_pool_folder() {
  return os::data_home() + "/pool";
}

Result<ClientFile> read_client_file(const std::string& path) {
  const auto maps = TRY(codec::parse_documents(path, TRY(os::read_file(path, mib(1)))));
  if (maps.size() != 1) return invalid("{} must have one url, token and ca", path);
  ClientFile file =
      TRY(codec::origin_of(path, maps[0])
              .locate(codec::from_value<ClientFile>(maps[0], codec::Reading::strict)));
  if (file.ca && !file.ca->starts_with('/')) file.ca = os::parent_of(path) + "/" + *file.ca;
  return file;
}

Status write_client_file(const std::string& path, const ClientFile& file) {
  return os::replace_file(path, codec::to_yaml(TRY(codec::parse_json(codec::to_json(file)))));
}

}  // namespace gpuyard::protocol
