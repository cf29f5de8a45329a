gpuyard_layer(model CORE USES base)
