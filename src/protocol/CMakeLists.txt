gpuyard_layer(protocol USES codec os)
