# Loading OpenSSL's shared libraries costs every command about a millisecond. The price of static
# ones is that the system's security updates reach gpuyard only when it is built again.
option(GPUYARD_STATIC_OPENSSL "Link OpenSSL statically, where the system has its archives" ON)

find_package(OpenSSL 3 REQUIRED)
find_library(OPENSSL_SSL_ARCHIVE libssl.a)
find_library(OPENSSL_CRYPTO_ARCHIVE libcrypto.a)
add_library(openssl INTERFACE)
if(GPUYARD_STATIC_OPENSSL AND OPENSSL_SSL_ARCHIVE AND OPENSSL_CRYPTO_ARCHIVE)
  target_include_directories(openssl SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR})
  target_link_libraries(openssl INTERFACE ${OPENSSL_SSL_ARCHIVE} ${OPENSSL_CRYPTO_ARCHIVE}
                                          Threads::Threads ${CMAKE_DL_LIBS})
else()
  target_link_libraries(openssl INTERFACE OpenSSL::SSL OpenSSL::Crypto)
endif()

find_library(SODIUM NAMES libsodium.a sodium REQUIRED)

gpuyard_layer(crypto USES base LINKS openssl ${SODIUM})
