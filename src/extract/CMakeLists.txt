# A program of its own: the server loads none of these parsers, and they run only in its sandbox.
find_path(POPPLER_HEADERS poppler-document.h PATH_SUFFIXES poppler/cpp REQUIRED)
gpuyard_layer(extract USES codec os LINKS poppler-cpp zip gumbo md4c-html seccomp)
target_include_directories(extract SYSTEM PRIVATE ${POPPLER_HEADERS})
gpuyard_program(gpuyard-extract main.cpp extract)
