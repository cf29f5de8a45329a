// client.yaml: where a pool is, and who one is in it.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"

namespace gpuyard::protocol {

struct ClientFile {
  std::string url;
  std::string token;
  std::optional<std::string> ca;           // the path of a PEM file; else the system's authorities
  std::optional<std::string> server_name;  // asked for in place of the URL's host
};

// The data folder of `up` and `server`, unless they are told another.
std::string default_pool_folder();

// A relative `ca` is taken from the file's own folder.
Result<ClientFile> read_client_file(const std::string& path);
Status write_client_file(const std::string& path, const ClientFile& file);

}  // namespace gpuyard::protocol
