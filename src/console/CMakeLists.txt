# The console's files are made by npm from web/, and built into the server.
option(GPUYARD_CONSOLE "Build the web console, which needs Node.js 18 and npm" ON)

set(files ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
if(GPUYARD_CONSOLE)
  find_program(NPM npm REQUIRED)
  find_program(NODE NAMES node nodejs REQUIRED)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(modules ${web}/node_modules/.package-lock.json)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  add_custom_command(OUTPUT ${modules} COMMAND ${NPM} ci --silent DEPENDS ${web}/package-lock.json
                     WORKING_DIRECTORY ${web} COMMENT "Installing the console's packages with npm")
  add_custom_target(console_packages DEPENDS ${modules})
  add_custom_command(OUTPUT ${files} COMMAND ${NODE} embed.js ${files}
                     DEPENDS ${modules} ${sources} ${web}/index.html ${web}/embed.js ${web}/vite.config.ts
                     WORKING_DIRECTORY ${web} COMMENT "Building the console")
else()
  file(CONFIGURE OUTPUT ${files} CONTENT [[
#include "console/files.h"
std::span<const gpuyard::console::File> gpuyard::console::files() { return {}; }
]])
endif()

gpuyard_layer(console USES api SOURCES ${files})
