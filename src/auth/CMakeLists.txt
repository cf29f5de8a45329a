gpuyard_layer(auth USES engine)
