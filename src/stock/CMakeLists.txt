gpuyard_layer(stock USES census codec os reports)
