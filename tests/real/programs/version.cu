#include <cstdio>
#include <cuda_runtime.h>

__global__ void nothing() {}

int main() { std::printf("%d\n", CUDART_VERSION); }
