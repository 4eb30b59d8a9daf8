sonde_library(build USES sonde_config)

# `sonde build` puts this folder first on PATH.
foreach(tool cc c++ gcc g++ clang clang++ x86_64-linux-gnu-gcc x86_64-linux-gnu-g++
    gfortran x86_64-linux-gnu-gfortran f77 f95
    nvcc hipcc strip x86_64-linux-gnu-strip)
  configure_file(tool.sh ${SONDE_SUPPORT_DIR}/build/${tool} COPYONLY)
endforeach()

# For the CPU device this one comes before it, so that the toolkit is found around the nvcc on PATH.
set(root ${SONDE_SUPPORT_DIR}/cpu-build)
foreach(tool nvcc hipcc)
  configure_file(toolkit_tool.sh ${root}/bin/${tool} COPYONLY)
endforeach()
foreach(folder include lib lib64 nvvm)
  file(CREATE_LINK ../cpu/${folder} ${root}/${folder} SYMBOLIC)
endforeach()
