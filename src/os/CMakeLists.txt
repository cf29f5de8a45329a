gpuyard_layer(os USES base LINKS Threads::Threads)
