// What a launch costs, at the default pending limit. Input: the number of child grids.
#include "peer.cuh"

// Two such batches fit in the default pool of 2048.
constexpr u32 BATCH = 960;

enum class Stream { FireAndForget, Block, Named };

__global__ void mark(u32* runs, u32 index) { atomicAdd(runs + index, 1); }

template <Stream KIND>
__global__ void fan_out(u32* runs, u32 len) {
  u32 index = thread_index();
  if (index >= len) return;
  cudaStream_t stream = KIND == Stream::FireAndForget ? cudaStreamFireAndForget : nullptr;
  if (KIND == Stream::Named && cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return;
  mark<<<1, 1, 0, stream>>>(runs, index);
  if (KIND == Stream::Named) cudaStreamDestroy(stream);
}

// A tail launch starts once the batch before it is complete, and so has its slots.
__global__ void batch(u32* runs, u32 first, u32 len) {
  u32 index = first + thread_index();
  if (index < len) mark<<<1, 1, 0, cudaStreamFireAndForget>>>(runs, index);
  if (index == first && len - first > BATCH) {
    batch<<<BATCH / WARP, WARP, 0, cudaStreamTailLaunch>>>(runs, first + BATCH, len);
  }
}

template <bool IS_TAIL>
__global__ void chain(u32* runs, u32 children) {
  atomicAdd(runs, 1);
  if (children == 0) return;
  chain<IS_TAIL><<<1, 1, 0, IS_TAIL ? cudaStreamTailLaunch : cudaStreamFireAndForget>>>(runs, children - 1);
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 children = peer.scalar<u32>();
  u32* runs = allocate<u32>(children);
  size_t limit;
  CUDA(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount));

  auto measure = [&](const char* variant, size_t pending, u32 grids, std::vector<u32> expected, auto launch) {
    if (!peer.wants(variant)) return;
    if (pending > limit) return Peer::excuse(variant, "not_run", "it could pass the pending limit");
    double ms = Peer::median_ms(
        3, 15, [] {},
        [&] {
          fill_bytes(runs, 0, expected.size());
          launch();
        });
    Peer::report(variant, first_difference(download(runs, expected.size()), expected), ms, grids);
  };

  size_t all_at_once = 2 * size_t(children);
  std::vector<u32> once_each(children, 1), all_in_one{children + 1};
  u32 blocks = div_ceil(children, THREADS);
  measure("tail-chain", 2, children, all_in_one, [&] { chain<true><<<1, 1>>>(runs, children); });
  measure("nested-chain", all_at_once, children, all_in_one, [&] { chain<false><<<1, 1>>>(runs, children); });
  measure("fire-and-forget", all_at_once, children, once_each,
          [&] { fan_out<Stream::FireAndForget><<<blocks, THREADS>>>(runs, children); });
  measure("block-stream", all_at_once, children, once_each,
          [&] { fan_out<Stream::Block><<<blocks, THREADS>>>(runs, children); });
  measure("named-streams", all_at_once, children, once_each,
          [&] { fan_out<Stream::Named><<<blocks, THREADS>>>(runs, children); });
  measure("batched", 2 * BATCH + 2, children + div_ceil(children, BATCH) - 1, once_each,
          [&] { batch<<<BATCH / WARP, WARP>>>(runs, 0, children); });
}
