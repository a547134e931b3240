// Uses Thrust and cuRAND on the host, so that it runs without a GPU.
#include <cstdio>
#include <curand.h>
#include <dlfcn.h>
#include <thrust/host_vector.h>
#include <thrust/sort.h>

int main() {
    thrust::host_vector<float> numbers(8);
    curandGenerator_t generator;
    if (curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT) != CURAND_STATUS_SUCCESS ||
        curandGenerateUniform(generator, numbers.data(), numbers.size()) != CURAND_STATUS_SUCCESS) {
        return 1;
    }
    thrust::sort(numbers.begin(), numbers.end());
    Dl_info library;
    dladdr(reinterpret_cast<void *>(&curandGetVersion), &library);
    std::printf("%s\n", library.dli_fname);
    return numbers.front() < numbers.back() ? 0 : 1;
}
