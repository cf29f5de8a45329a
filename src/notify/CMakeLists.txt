gpuyard_layer(notify USES census)
