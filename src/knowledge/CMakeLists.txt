gpuyard_layer(knowledge USES blobs crypto engine)
# Every search scans every vector, and only so is that loop vectorised.
set_source_files_properties(vectors.cpp PROPERTIES COMPILE_OPTIONS -O3)
