gpuyard_layer(sched CORE USES model)
