// What a round of a graph's while node costs, with three kernels that do no work. Input: the threads of each
// kernel, and the number of rounds.
#include "while_node.cuh"

__global__ void nothing() {}

// One thread decides, so unlike a step with a total this pays for no reduction.
__global__ void decide(cudaGraphConditionalHandle condition, u32* done, u32 rounds) {
  if (thread_index() == 0) cudaGraphSetConditional(condition, ++*done < rounds);
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 blocks = div_ceil(peer.scalar<u32>(), THREADS);
  u32 rounds = peer.scalar<u32>();
  u32* done = allocate<u32>(1);

  auto reset = [&](cudaStream_t stream) { CUDA(cudaMemsetAsync(done, 0, sizeof *done, stream)); };
  auto round = [&](cudaStream_t stream, cudaGraphConditionalHandle condition) {
    nothing<<<blocks, THREADS, 0, stream>>>();
    nothing<<<blocks, THREADS, 0, stream>>>();
    decide<<<blocks, THREADS, 0, stream>>>(condition, done, rounds);
  };
  cudaGraphExec_t loop = build_loop(reset, round);
  peer.measure(
      "while-node", [&] { fill_bytes(done, 0xff, 1); }, [&] { CUDA(cudaGraphLaunch(loop, nullptr)); },
      [&] { return read_back(done) == rounds ? "" : "the number of rounds is wrong"; });
}
