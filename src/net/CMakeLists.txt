find_package(Boost 1.74 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
gpuyard_layer(net USES base crypto os LINKS Boost::headers OpenSSL::SSL)
