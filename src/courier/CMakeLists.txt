# A program of its own, for the reasons that gpuyard-fetch is one. The server takes only parcel.h.
find_package(CURL REQUIRED)
gpuyard_layer(courier USES codec fetch os LINKS CURL::libcurl)
gpuyard_program(gpuyard-notify main.cpp courier)
