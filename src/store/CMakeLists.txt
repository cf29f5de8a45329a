find_package(SQLite3 REQUIRED)
gpuyard_layer(store USES control codec crypto os protocol LINKS SQLite::SQLite3)
