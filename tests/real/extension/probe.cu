// This header brings in cuBLAS, cuSPARSE and cuSOLVER, as most extensions do.
#include <ATen/cuda/CUDAContext.h>
#include <pybind11/pybind11.h>

__global__ void nothing() {}

PYBIND11_MODULE(probe, module) {
    module.def("nvcc", [] { return std::to_string(__CUDACC_VER_MAJOR__) + "." + std::to_string(__CUDACC_VER_MINOR__); });
    module.def("gpus", [] { return at::cuda::getNumGPUs(); });
}
