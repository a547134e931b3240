// Prints the error code of a launch: 0 if the kernel ran and gave the right result.
#include <cstdio>

__global__ void answer(int *result) { *result = 42; }

int main() {
    int *on_gpu, result = 0;
    cudaError_t error = cudaMalloc(&on_gpu, sizeof result);
    if (!error) {
        answer<<<1, 1>>>(on_gpu);
        error = cudaGetLastError();
    }
    if (!error) error = cudaMemcpy(&result, on_gpu, sizeof result, cudaMemcpyDeviceToHost);
    printf("%d\n", error ? error : result - 42);
}
