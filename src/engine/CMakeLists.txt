gpuyard_layer(engine USES store crypto LINKS Threads::Threads)
