gpuyard_layer(api USES auth blobs gateway links progress reports transfer)
