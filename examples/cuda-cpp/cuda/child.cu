// The child of a Rust kernel.

extern "C" __global__ void squares(unsigned *data, unsigned len) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < len) {
        data[at] = at * at;
    }
}
