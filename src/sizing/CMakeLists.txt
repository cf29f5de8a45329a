gpuyard_layer(sizing USES codec os)
