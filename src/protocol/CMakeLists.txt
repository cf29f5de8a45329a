gpuyard_layer(protocol USES codec net os)
