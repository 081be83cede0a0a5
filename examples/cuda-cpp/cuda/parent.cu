// A parent and its child, both in C++.

__global__ void add_up(unsigned *sum) {
    atomicAdd(sum, threadIdx.x + 1);
}

// Each thread reads a count, and launches a child grid with that many threads.
extern "C" __global__ void triangles(const unsigned *counts, unsigned *sums) {
    add_up<<<1, counts[threadIdx.x], 0, cudaStreamFireAndForget>>>(&sums[threadIdx.x]);
}
