// Prints the versions of cuDNN and NCCL: first each header's, then each loaded library's.
#include <cstdio>
#include <cudnn.h>
#include <nccl.h>

int main() {
    int nccl = 0;
    ncclGetVersion(&nccl);
    printf("%d %zu %d %d\n", CUDNN_VERSION, cudnnGetVersion(), NCCL_VERSION_CODE, nccl);
}
