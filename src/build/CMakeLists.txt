sonde_library(build USES sonde_config)

# `sonde build` puts this folder first on PATH.
foreach(tool cc c++ gcc g++ clang clang++ x86_64-linux-gnu-gcc x86_64-linux-gnu-g++
    nvcc hipcc strip x86_64-linux-gnu-strip)
  configure_file(tool.sh ${SONDE_SUPPORT_DIR}/build/${tool} COPYONLY)
endforeach()
