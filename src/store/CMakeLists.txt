find_package(SQLite3 REQUIRED)
gpuyard_layer(store USES control codec os protocol LINKS SQLite::SQLite3)
