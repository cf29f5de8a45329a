find_package(Boost 1.74 REQUIRED)
gpuyard_layer(net USES base crypto os LINKS Boost::headers)
