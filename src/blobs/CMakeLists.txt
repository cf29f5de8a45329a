gpuyard_layer(blobs USES os)
