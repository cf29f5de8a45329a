gpuyard_layer(links USES engine net)
