gpuyard_layer(monitor USES auth census gateway)
