// Sorts u32 keys into a second array. Input: the keys, and the keys in order.
#include "peer.cuh"

#ifndef __CUDACC_RDC__
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/functional>

template <class Poison, class Check>
void measure_all(const Peer& peer, const u32* keys, u32* result, u32 len, Poison poison, Check check) {
  size_t bytes;
  CUDA(cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys, result, len));
  char* scratch = allocate<char>(bytes);
  peer.measure(
      "cub", poison, [&] { CUDA(cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, result, len)); }, check);

  // Like quicksort, and unlike a radix sort, this only compares keys.
  auto merge_sort = [&](char* room) {
    CUDA(cub::DeviceMergeSort::SortKeysCopy(room, bytes, keys, result, len, cuda::std::less<u32>()));
  };
  merge_sort(nullptr);
  scratch = allocate<char>(bytes);
  peer.measure("cub-merge", poison, [&] { merge_sort(scratch); }, check);
}

#else
// In the manner of NVIDIA's advanced sample: a whole grid partitions a part, its last block launches a
// grid for each side, and one block finishes a small part with a bitonic network.
#include "textbook.cuh"

constexpr u32 PARTITION_THREADS = 512, SMALL_KEYS = 1024;

// How far a partition has come.
struct Progress {
  u32 less, greater, blocks;
};

struct Sort {
  u32 *result, *spare;
  // Zeros: the host's grid has the first, and each ticket one of the others.
  Progress* progress;
};

// A thread for every two keys, rounded up to a power of two.
__global__ void sort_small(const u32* from, u32* to, u32 len) {
  __shared__ u32 keys[SMALL_KEYS];
  u32 width = 2 * blockDim.x;
  for (u32 at = threadIdx.x; at < width; at += blockDim.x) keys[at] = at < len ? from[at] : ~0u;
  for (u32 run = 2; run <= width; run *= 2) {
    for (u32 gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      u32 low = 2 * threadIdx.x - (threadIdx.x & (gap - 1)), a = keys[low], b = keys[low + gap];
      bool ascends = (low & run) == 0;
      keys[low] = ascends ? min(a, b) : max(a, b);
      keys[low + gap] = ascends ? max(a, b) : min(a, b);
    }
  }
  __syncthreads();
  for (u32 at = threadIdx.x; at < len; at += blockDim.x) to[at] = keys[at];
}

// The rank of each chosen thread among those of its block, with one atomic a warp.
__device__ u32 rank_in_block(bool is_chosen, u32* count) {
  u32 chosen = __ballot_sync(ALL_LANES, is_chosen), lane = threadIdx.x % WARP;
  u32 before = lane == 0 ? atomicAdd(count, __popc(chosen)) : 0;
  return __shfl_sync(ALL_LANES, before, 0) + __popc(chosen & ((1u << lane) - 1));
}

__global__ void partition_part(Sort sort, const u32* from, u32 start, u32 len, Progress* progress);

__device__ void launch_part(Sort sort, const u32* from, u32 start, u32 len) {
  if (len == 0) return;
  with_ticket([=](u32 ticket) {
    if (len > SMALL_KEYS) {
      partition_part<<<div_ceil(len, PARTITION_THREADS), PARTITION_THREADS, 0, cudaStreamFireAndForget>>>(
          sort, from, start, len, sort.progress + 1 + ticket);
    } else {
      u32 threads = WARP;
      while (2 * threads < len) threads *= 2;
      sort_small<<<1, threads, 0, cudaStreamFireAndForget>>>(from + start, sort.result + start, len);
    }
  });
}

__global__ void partition_part(Sort sort, const u32* from, u32 start, u32 len, Progress* progress) {
  __shared__ u32 less, greater;
  __shared__ bool is_last;
  u32* to = from == sort.result ? sort.spare : sort.result;
  u32 a = from[start], b = from[start + len / 2], c = from[start + len - 1];
  u32 pivot = max(min(a, b), min(max(a, b), c));
  u32 key = thread_index() < len ? from[start + thread_index()] : pivot;
  if (threadIdx.x == 0) less = greater = 0;
  __syncthreads();
  u32 low_rank = rank_in_block(key < pivot, &less), high_rank = rank_in_block(key > pivot, &greater);
  __syncthreads();
  if (threadIdx.x == 0) less = atomicAdd(&progress->less, less);
  if (threadIdx.x == WARP) greater = atomicAdd(&progress->greater, greater);
  __syncthreads();
  if (key < pivot) to[start + less + low_rank] = key;
  if (key > pivot) to[start + len - 1 - greater - high_rank] = key;

  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(&progress->blocks, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  u32 low_len = __ldcg(&progress->less), high_len = __ldcg(&progress->greater);
  for (u32 at = low_len + threadIdx.x; at < len - high_len; at += blockDim.x) sort.result[start + at] = pivot;
  if (threadIdx.x == 0) launch_part(sort, to, start, low_len);
  if (threadIdx.x == WARP) launch_part(sort, to, start + len - high_len, high_len);
}

template <class Poison, class Check>
void measure_all(const Peer& peer, const u32* keys, u32* result, u32 len, Poison poison, Check check) {
  // The pivots depend on the order in which blocks run, so the tickets are what bounds the launches. With
  // the median of three there are 24/7 of them for every SMALL_KEYS keys, give or take a few.
  u32 launches = 4 * (len / SMALL_KEYS) + 256;
  Sort sort{result, allocate<u32>(len), allocate<Progress>(launches + 1)};
  auto run = [&] {
    fill_bytes(sort.progress, 0, launches + 1);
    partition_part<<<div_ceil(len, PARTITION_THREADS), PARTITION_THREADS>>>(sort, keys, 0, len,
                                                                            sort.progress);
  };
  measure_textbook(peer, launches, poison, run, check);
}
#endif

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  const u32* keys = upload(peer.array<u32>());
  auto expected = peer.array<u32>();
  u32 len = expected.size();
  u32* result = allocate<u32>(len);
  auto check = [&] { return first_difference(download(result, len), expected); };
  measure_all(peer, keys, result, len, [&] { fill_bytes(result, 0xff, len); }, check);
}
