gpuyard_layer(api USES advisor auth blobs census gateway knowledge links progress reports stock transfer)
