# An ordinary release build. `sonde build -- make` turns it into a debug build.
libscale.so: scale.cu
	nvcc -O3 -shared -Xcompiler -fPIC scale.cu -o libscale.so
