// y = A·x for a square matrix, with x[j] = 1 + j % 7. Input: offsets, indices, values and the right y.
#include <cmath>
#include <numeric>

#include "peer.cuh"

struct Product {
  u32 rows;
  const u32 *offsets, *indices;
  const float *values, *x;
  float* y;

  __device__ u32 start(u32 row) const { return __ldg(offsets + row); }

  __device__ float dot(u32 first, u32 end, u32 step) const {
    float sum = 0;
    for (u32 entry = first; entry < end; entry += step) {
      sum += __ldg(values + entry) * __ldg(x + __ldg(indices + entry));
    }
    return sum;
  }
};

__device__ float warp_sum(float sum) {
  for (u32 distance = WARP / 2; distance; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  return sum;
}

#ifndef __CUDACC_RDC__
#include "sparse.cuh"

__global__ void flat(Product p) {
  u32 row = thread_index();
  if (row < p.rows) p.y[row] = p.dot(p.start(row), p.start(row + 1), 1);
}

__global__ void flat_warp(Product p) {
  u32 row = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (row >= p.rows) return;
  float sum = warp_sum(p.dot(p.start(row) + lane, p.start(row + 1), WARP));
  if (lane == 0) p.y[row] = sum;
}

double total(const std::vector<float>& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0); }

constexpr u32 LOADS = 8;

// The floor: every term, with no regard for rows. Each warp stores one sum, so that it can be checked.
__global__ void loads_alone(Product p, u32 entries, float* sums) {
  float sum = 0;
#pragma unroll
  for (u32 nth = 0; nth < LOADS; nth++) {
    u32 entry = (blockIdx.x * LOADS + nth) * THREADS + threadIdx.x, safe = min(entry, entries - 1);
    sum += (entry < entries) * __ldg(p.values + safe) * __ldg(p.x + __ldg(p.indices + safe));
  }
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) sums[thread_index() / WARP] = sum;
}

void measure_floor(const Peer& peer, Product p, u32 entries, double expected) {
  u32 blocks = div_ceil(entries, LOADS * THREADS), warps = blocks * (THREADS / WARP);
  float* sums = allocate<float>(warps);
  auto check = [&]() -> Problem {
    return std::abs(total(download(sums, warps)) - expected) <= 2e-4 * expected ? "" : "the total is wrong";
  };
  peer.measure(
      "loads-alone", [&] { fill_bytes(sums, 0xff, warps); },
      [&] { loads_alone<<<blocks, THREADS>>>(p, entries, sums); }, check);
}

template <class Poison, class Check>
void measure_all(const Peer& peer, Product p, const std::vector<u32>& offsets, Poison poison, Check check) {
  peer.measure("flat", poison, [&] { flat<<<div_ceil(p.rows, THREADS), THREADS>>>(p); }, check);
  peer.measure(
      "flat-warp", poison, [&] { flat_warp<<<div_ceil(p.rows, THREADS / WARP), THREADS>>>(p); }, check);
  if (!peer.wants("cusparse")) return;

  SparseProduct product(p.rows, offsets.back(), p.offsets, p.indices, p.values, p.x, p.y);
  peer.measure("cusparse", poison, [&] { product.run(); }, check);
  product.preprocess();
  peer.measure("cusparse-preprocessed", poison, [&] { product.run(); }, check);
}

#else
#include "textbook.cuh"

constexpr u32 INLINE_ENTRIES = 16, CHUNK_ENTRIES = 512;

struct Chunk {
  u32 row, start, end;
};

struct Queue {
  Chunk* chunks;
  u32* len;
  // The size of the grid that empties it.
  u32 blocks;
};

__global__ void run_queue(Product p, Queue queue) {
  u32 lane = threadIdx.x % WARP, len = *queue.len;
  for (u32 at = thread_index() / WARP; at < len; at += queue.blocks * (THREADS / WARP)) {
    Chunk chunk = queue.chunks[at];
    float sum = warp_sum(p.dot(chunk.start + lane, chunk.end, WARP));
    if (lane == 0) atomicAdd(p.y + chunk.row, sum);
  }
}

template <bool LAUNCHES>
__global__ void fill_queue(Product p, Queue queue) {
  u32 row = thread_index();
  if (row >= p.rows) return;
  u32 start = p.start(row), end = p.start(row + 1);
  bool is_short = end - start <= INLINE_ENTRIES;
  p.y[row] = is_short ? p.dot(start, end, 1) : 0;
  if (!is_short) {
    Chunk* place = queue.chunks + atomicAdd(queue.len, div_ceil(end - start, CHUNK_ENTRIES));
    for (; start < end; start += CHUNK_ENTRIES) *place++ = {row, start, min(start + CHUNK_ENTRIES, end)};
  }
  if (LAUNCHES && row == 0) run_queue<<<queue.blocks, THREADS, 0, cudaStreamTailLaunch>>>(p, queue);
}

__global__ void textbook_row(Product p, u32 row) {
  float sum = warp_sum(p.dot(p.start(row) + thread_index(), p.start(row + 1), gridDim.x * blockDim.x));
  if (threadIdx.x % WARP == 0) atomicAdd(p.y + row, sum);
}

__global__ void textbook(Product p) {
  u32 row = thread_index();
  if (row >= p.rows) return;
  u32 start = p.start(row), end = p.start(row + 1);
  bool is_short = end - start <= CHILD_THRESHOLD;
  p.y[row] = is_short ? p.dot(start, end, 1) : 0;
  if (is_short) return;
  with_ticket(
      [=](u32) { textbook_row<<<div_ceil(end - start, 512), 128, 0, cudaStreamFireAndForget>>>(p, row); });
}

template <class Poison, class Check>
void measure_all(const Peer& peer, Product p, const std::vector<u32>& offsets, Poison poison, Check check) {
  int multiprocessors;
  CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  Queue queue{allocate<Chunk>(p.rows + offsets.back() / CHUNK_ENTRIES), allocate<u32>(1),
              32u * multiprocessors};
  u32 blocks = div_ceil(p.rows, THREADS);
  auto by_tail_launch = [&] {
    fill_bytes(queue.len, 0, 1);
    fill_queue<true><<<blocks, THREADS>>>(p, queue);
  };
  auto by_host_launch = [&] {
    fill_bytes(queue.len, 0, 1);
    fill_queue<false><<<blocks, THREADS>>>(p, queue);
    run_queue<<<queue.blocks, THREADS>>>(p, queue);
  };
  peer.measure("queue-tail", poison, by_tail_launch, check, 1);
  peer.measure("queue-host", poison, by_host_launch, check);
  measure_textbook(
      peer, count_long_ranges(offsets), poison, [&] { textbook<<<blocks, THREADS>>>(p); }, check);
}
#endif

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  auto offsets = peer.array<u32>();
  u32 rows = offsets.size() - 1;
  std::vector<float> x(rows);
  for (u32 column = 0; column < rows; column++) x[column] = 1 + column % 7;
  const u32* indices = upload(peer.array<u32>());
  const float* values = upload(peer.array<float>());
  auto expected = peer.array<float>();
  Product p{rows, upload(offsets), indices, values, upload(x), allocate<float>(rows)};

  // No term is negative, so each row's error is small beside its sum.
  auto check = [&]() -> Problem {
    auto y = download(p.y, rows);
    for (u32 row = 0; row < rows; row++) {
      if (!(std::abs(y[row] - expected[row]) <= 2e-4f * expected[row]))
        return "row " + std::to_string(row) + " is wrong";
    }
    return "";
  };
  measure_all(peer, p, offsets, [&] { fill_bytes(p.y, 0xff, rows); }, check);
#ifndef __CUDACC_RDC__
  measure_floor(peer, p, offsets.back(), total(expected));
#endif
}
