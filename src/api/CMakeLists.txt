gpuyard_layer(api USES advisor auth blobs census gateway knowledge links monitor progress reports transfer)
