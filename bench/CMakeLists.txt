# Programs that the benchmarks run. They are built only when asked for by name.

add_executable(bench-decisions EXCLUDE_FROM_ALL decisions.cpp)
target_link_libraries(bench-decisions PRIVATE control codec)

add_executable(bench-stand-in-replica EXCLUDE_FROM_ALL stand_in_replica.cpp)
target_link_libraries(bench-stand-in-replica PRIVATE fmt::fmt-header-only -static-libstdc++ -static-libgcc)

add_executable(bench-player EXCLUDE_FROM_ALL player.cpp)
target_link_libraries(bench-player PRIVATE fmt::fmt-header-only openssl)

add_executable(bench-knowledge EXCLUDE_FROM_ALL knowledge.cpp)
target_link_libraries(bench-knowledge PRIVATE knowledge)

add_executable(bench-history EXCLUDE_FROM_ALL history.cpp)
target_link_libraries(bench-history PRIVATE monitor)

if(GPUYARD_TESTS) # it runs on the tests' stand-in driver
  add_executable(bench-limiter EXCLUDE_FROM_ALL limiter.cpp)
  target_link_libraries(bench-limiter PRIVATE slice_jobs ${CMAKE_DL_LIBS})
endif()
