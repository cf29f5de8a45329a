gpuyard_layer(api USES advisor auth blobs census gateway knowledge links notify
                       progress reports transfer)
