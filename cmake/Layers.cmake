# How a folder under src/ becomes a library, and its folder under tests/ a test program.

set(GPUYARD_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)

include(CheckLinkerFlag)
check_linker_flag(CXX "-fuse-ld=bfd;-Wl,--fatal-warnings,-z,pack-relative-relocs" GPUYARD_PACKS_RELOCATIONS)

function(_gpuyard_tests layer suffix)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${layer}/*.cpp)
  if(NOT GPUYARD_TESTS OR NOT sources)
    return()
  endif()
  set(target ${layer}_test${suffix})
  add_executable(${target} ${sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${target} PRIVATE -O0 -U_FORTIFY_SOURCE)  # a third of the compile time
  target_link_libraries(${target} PRIVATE ${layer}${suffix} GTest::gmock GTest::gtest_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${target} COMMAND ${target} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${target} PROPERTIES TIMEOUT 1800)
endfunction()

# gpuyard_layer(NAME [CORE] [USES layer...] [LINKS library...] [SOURCES generated...])
# Takes every .cpp below the calling folder but those named main.cpp. A CORE layer uses only CORE
# layers, and is built and tested a second time under the sanitizers. The others spend their time in
# the kernel and in libraries, so they are built for size, which is also quicker.
function(gpuyard_layer name)
  cmake_parse_arguments(arg "CORE" "" "USES;LINKS;SOURCES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

  add_library(${name} STATIC ${sources} ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_LINKS})
  if(NOT arg_CORE)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  _gpuyard_tests(${name} "")

  if(arg_CORE AND GPUYARD_SANITIZE_CORE)
    list(TRANSFORM arg_USES APPEND _sanitized)
    add_library(${name}_sanitized STATIC ${sources} ${arg_SOURCES})
    target_include_directories(${name}_sanitized PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${name}_sanitized PUBLIC ${arg_USES} ${arg_LINKS})
    target_compile_options(${name}_sanitized PRIVATE -Og PUBLIC ${GPUYARD_SANITIZERS})
    target_compile_definitions(${name}_sanitized PUBLIC _GLIBCXX_ASSERTIONS)
    target_link_options(${name}_sanitized PUBLIC ${GPUYARD_SANITIZERS})
    _gpuyard_tests(${name} _sanitized)
  endif()
endfunction()

# gpuyard_program(NAME MAIN LAYER): a program in bin/. Loading libstdc++ would cost each start
# about a millisecond, and the client and the supervisor start once for every job.
function(gpuyard_program name main layer)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${layer} -static-libstdc++ -static-libgcc)
  # mold also takes archive members that merely share an inline function with ours, and with them
  # the shared libraries that they need.
  target_link_options(${name} PRIVATE -fuse-ld=bfd)
  if(GPUYARD_PACKS_RELOCATIONS) # half a megabyte less to read at each start
    target_link_options(${name} PRIVATE -Wl,-z,pack-relative-relocs)
  endif()
  install(TARGETS ${name})
endfunction()
