find_package(OpenSSL 3 REQUIRED)
gpuyard_layer(crypto USES base LINKS OpenSSL::Crypto)
