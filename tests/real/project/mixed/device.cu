#include <Python.h>

#include <cmath>
#include <functional>
#include <mpi.h>
#include <omp.h>
#include <string>
#include <sys/stat.h>
#include <thrust/host_vector.h>
#include <zlib.h>

__global__ void kernel(float *x) { *x = cospif(*x); }

// Returns a C++ object across the two compilers.
std::string from_device_code(const std::string &prefix) {
    int threads = 0, mpi, minor;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads++;
    MPI_Get_version(&mpi, &minor);
    struct stat file;
    thrust::host_vector<int> parts{};
    parts.push_back(mpi >= 3 && stat("/", &file) == 0);
    bool works = parts[0] && zlibVersion()[0] == '1' && Py_GetVersion()[0] == '3' && threads == 3;
    return prefix + (works ? std::to_string(CUDART_VERSION) : "broken");
}
