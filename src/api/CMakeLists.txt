find_library(ZLIB NAMES libz.a z REQUIRED)
gpuyard_layer(api USES advisor auth blobs census gateway knowledge links progress reports
              monitor notify stock transfer
              LINKS ${ZLIB})
