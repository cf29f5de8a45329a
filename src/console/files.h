// The console's files, as web/embed.js builds them into the program.
#pragma once

#include <span>
#include <string_view>

namespace gpuyard::console {

struct File {
  std::string_view path;
  std::string_view media_type;
  std::string_view bytes;  // gzipped, but for the page itself, whose path is "/"
};

std::span<const File> files();  // none in a build without the console

}  // namespace gpuyard::console
