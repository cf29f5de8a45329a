gpuyard_layer(census USES engine reports)
