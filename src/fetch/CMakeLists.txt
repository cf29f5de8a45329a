# A program of its own, since libcurl cannot be linked statically and the agent must be. It takes
# the system's OpenSSL, which libcurl has loaded anyway, and so must not use `crypto`.
find_package(CURL REQUIRED)
find_package(OpenSSL 3 REQUIRED)
gpuyard_layer(fetch USES codec os sizing LINKS CURL::libcurl OpenSSL::Crypto)
gpuyard_program(gpuyard-fetch main.cpp fetch)
