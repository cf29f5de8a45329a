gpuyard_layer(stock USES census codec os reports)
# These two go through every card of every hour of a report.
set_source_files_properties(hour_file.cpp tally.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
