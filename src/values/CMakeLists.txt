sonde_library(values USES sonde_cpython sonde_target)
# These two go through every element, in any build.
set_source_files_properties(arrays/blocks.cpp arrays/statistics.cpp PROPERTIES COMPILE_OPTIONS -O3)
