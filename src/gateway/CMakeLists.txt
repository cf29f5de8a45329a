gpuyard_layer(gateway USES auth engine net protocol)
target_compile_options(gateway PRIVATE $<$<CONFIG:Release>:-O2>) # every token passes through it
