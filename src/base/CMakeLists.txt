find_library(UTF8PROC NAMES libutf8proc.a utf8proc REQUIRED)
gpuyard_layer(base CORE LINKS tl::expected ${UTF8PROC})
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS GPUYARD_VERSION="${PROJECT_VERSION}")
