gpuyard_layer(server USES agent api backends console sim)
gpuyard_program(gpuyard-server main.cpp server)
add_dependencies(gpuyard-server gpuyard-extract gpuyard-notify)
