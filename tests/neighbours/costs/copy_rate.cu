// Prints the GB/s of a pinned copy of 256 MiB to the GPU and back, as `neighbour-costs` measures its own.
// nvcc -O2 copy_rate.cu -o copy_rate

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

int main() {
    const size_t bytes = 256 << 20;
    void *host, *device;
    cudaStream_t stream;
    if (cudaMallocHost(&host, bytes) || cudaMalloc(&device, bytes) || cudaStreamCreate(&stream)) return 1;
    memset(host, 1, bytes);
    for (bool up : {true, false}) {
        double seconds[11];
        for (double &taken : seconds) {
            auto start = std::chrono::steady_clock::now();
            cudaMemcpyAsync(up ? device : host, up ? host : device, bytes, cudaMemcpyDefault, stream);
            if (cudaStreamSynchronize(stream)) return 1;
            taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }
        std::sort(seconds, seconds + 11);
        printf("%f\n", bytes / seconds[5] / 1e9);
    }
}
