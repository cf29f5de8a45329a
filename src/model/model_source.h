// Where a served model lies: at a path, or under a name on a hub.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/service.h"

namespace gpuyard {

// OWNER/NAME, or OWNER/NAME:PICK.
struct HubName {
  std::string repository;
  std::string pick;  // among GGUF files: a quantisation such as Q4_K_M, or a file's path

  bool picks_file() const { return pick.ends_with(".gguf"); }
};

// Nothing, if it is a path. Unless a hub is named, "models/qwen.gguf" is one.
std::optional<HubName> hub_name_of(std::string_view model, bool hub_is_named = false);
std::optional<HubName> hub_name_of(const Recipe& recipe);

Status check_mirror(std::string_view url);
// Without a slash at its end.
std::string endpoint_of(Hub hub, const std::optional<std::string>& mirror);

// A path may begin with a variable of the replica's, as in $GPUYARD_DATA_QWEN/q4.gguf, or with ~.
struct ModelPath {
  std::string variable;  // empty if it begins with none
  std::string rest;
};
ModelPath path_of(std::string_view model);

// What an image or a sandbox must be shown of an absolute path.
std::optional<Mount> mount_for(std::string_view model);

}  // namespace gpuyard
