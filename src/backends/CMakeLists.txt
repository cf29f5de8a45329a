gpuyard_layer(backends USES links)
