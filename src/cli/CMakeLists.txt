gpuyard_layer(cli USES api)
gpuyard_program(gpuyard main.cpp cli)
add_dependencies(gpuyard gpuyard-server gpuyard-agent)
