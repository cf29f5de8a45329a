gpuyard_layer(api USES auth blobs gateway knowledge links progress reports transfer)
