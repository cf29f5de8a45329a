gpuyard_layer(sim CORE USES reports)
