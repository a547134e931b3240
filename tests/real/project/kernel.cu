#include <cstdio>
#include <cuda_runtime.h>

__global__ void nothing() {}

extern "C" void report_kernel() {
#ifdef __NVCC__
    std::printf("compiler %d\n", __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10);
#endif
    std::printf("kernel-headers %d\n", CUDART_VERSION);
}
