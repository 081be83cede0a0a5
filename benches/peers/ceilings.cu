// What the card can do at best: bytes copied, and f32 operations.
#include "peer.cuh"

constexpr u32 CHAINS = 8, STEPS = 4096, BLOCKS = 1 << 15;

// Independent chains hide each other's latency.
__global__ void count_up(float* sums, float one) {
  float chains[CHAINS];
  for (u32 chain = 0; chain < CHAINS; chain++) chains[chain] = chain;
#pragma unroll 64
  for (u32 step = 0; step < STEPS; step++) {
    for (float& value : chains) value = fmaf(value, one, 1.0f);
  }
  float sum = 0;
  for (float value : chains) sum += value;
  sums[thread_index()] = sum;
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);

  constexpr size_t WORDS = 1 << 28;
  u32 *from = allocate<u32>(WORDS), *to = allocate<u32>(WORDS);
  fill_bytes(from, 0x5a, WORDS);
  peer.measure(
      "copy", [&] { fill_bytes(to, 0, WORDS); },
      [&] { CUDA(cudaMemcpyAsync(to, from, 4 * WORDS, cudaMemcpyDeviceToDevice)); },
      [&] { return read_back(to + WORDS - 1) == 0x5a5a5a5a ? "" : "the copy is wrong"; }, 0, 8 * WORDS);

  constexpr size_t SUMS = BLOCKS * THREADS;
  constexpr u32 EXPECTED = CHAINS * STEPS + CHAINS * (CHAINS - 1) / 2;
  float* sums = allocate<float>(SUMS);
  peer.measure(
      "fma", [&] { fill_bytes(sums, 0, SUMS); }, [&] { count_up<<<BLOCKS, THREADS>>>(sums, 1.0f); },
      [&] { return read_back(sums + SUMS - 1) == EXPECTED ? "" : "the sum is wrong"; }, 0,
      SUMS * CHAINS * STEPS);
}
