gpuyard_layer(reports CORE USES control codec)
