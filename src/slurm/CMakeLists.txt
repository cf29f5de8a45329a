gpuyard_layer(slurm CORE USES model)
