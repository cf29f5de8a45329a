find_library(ZLIB NAMES libz.a z REQUIRED)
gpuyard_layer(api USES advisor auth blobs census gateway knowledge links monitor notify progress reports
                       stock transfer
              LINKS ${ZLIB})
