gpuyard_layer(server USES api backends sim)
gpuyard_program(gpuyard-server main.cpp server)
