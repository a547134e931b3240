#include <cstdio>
#include <cuda_runtime_api.h>
#include <curand.h>
#include <fstream>
#include <string>

extern "C" void report_kernel();

// Says which toolkit each part of this program came from.
extern "C" int report() {
    report_kernel();
    int version;
    curandGetVersion(&version);
    std::printf("host-headers %d\n", CUDART_VERSION);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/libcu") != std::string::npos) std::printf("library %s\n", &line[line.find('/')]);
    }
    return version == CURAND_VERSION ? 0 : 1;
}
