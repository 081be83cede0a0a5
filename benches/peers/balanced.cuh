// A load-balanced BFS with a host loop: each block takes an equal share of the frontier's edges, and
// finds their vertices by a search in the prefix sums of the degrees.
//
// A block pushes with one atomic, which adds to the count of vertices and of edges at once. So the
// prefix sums come with the pushes, and a level is one launch and one round trip.
#pragma once

#include <cub/block/block_scan.cuh>

#include "search.cuh"

// A vertex of the frontier. It has at least one edge.
struct alignas(8) Span {
  // The edges of the vertices before it.
  u32 before;
  u32 first_edge;
};

struct Level {
  Span *frontier, *next;
  // As Round::sizes, with vertices in the high half and edges in the low.
  u64* sizes;
  u32 len, edges, index;

  // The position of the span that holds the `nth` edge. A whole block probes at once.
  __device__ u32 owner(u32 nth) const {
    u32 low = 0;
    for (u32 width = len; width > 1;) {
      width = div_ceil(width, THREADS);
      u32 probe = low + threadIdx.x * width;
      low += (__syncthreads_count(probe < len && frontier[probe].before <= nth) - 1) * width;
    }
    return low;
  }
};

template <class Search>
__global__ void begin_balanced(Search search, Level level, u32 source) {
  search.start(source);
  level.frontier[0] = {0, search.graph.first_edge(source)};
  level.sizes[0] = 0;
}

template <u32 ITEMS, class Search>
__global__ void balanced(Search search, Level level) {
  using Scan = cub::BlockScan<u64, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  constexpr u32 TILE = ITEMS * THREADS;
  constexpr u64 VERTEX = 1ull << 32;
  __shared__ Span spans[TILE];
  __shared__ typename Scan::TempStorage scan;
  __shared__ u64 block_place;
  if (thread_index() == 0) level.sizes[(level.index + 1) % 2] = 0;

  u32 start = blockIdx.x * TILE, end = min(start + TILE, level.edges);
  u32 first = level.owner(start), count = 0;
  for (u32 loaded = 0; loaded < TILE && count == loaded; loaded += THREADS) {
    u32 at = first + loaded + threadIdx.x;
    Span span = at < level.len ? level.frontier[at] : Span{end, 0};
    spans[loaded + threadIdx.x] = span;
    count += __syncthreads_count(span.before < end);
  }

  // One stage at a time, so that a thread's loads overlap.
  u32 targets[ITEMS];
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    u32 nth = start + item * THREADS + threadIdx.x, low = 0;
    for (u32 width = count; width > 1;) {
      u32 half = width / 2;
      if (spans[low + half].before <= nth) low += half;
      width -= half;
    }
    targets[item] = nth < end ? search.graph.target(spans[low].first_edge + nth - spans[low].before) : NOBODY;
  }
  bool is_new[ITEMS];
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++)
    is_new[item] = targets[item] != NOBODY && search.looks_new(targets[item]);

  u32 degrees[ITEMS];
  u64 own = 0, place, total;
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    bool is_won = is_new[item] && search.claim(targets[item], level.index + 1);
    degrees[item] = is_won ? search.graph.degree(targets[item]) : 0;
    if (degrees[item]) own += VERTEX + degrees[item];
  }
  if (!__syncthreads_or(own != 0)) return;
  Scan(scan).ExclusiveSum(own, place, total);
  if (threadIdx.x == 0) block_place = atomicAdd(level.sizes + level.index % 2, total);
  __syncthreads();
  place += block_place;
#pragma unroll
  for (u32 item = 0; item < ITEMS; item++) {
    if (!degrees[item]) continue;
    level.next[place >> 32] = {u32(place), search.graph.first_edge(targets[item])};
    place += VERTEX + degrees[item];
  }
}

template <class Search, class Reset, class Poison, class Check>
void measure_balanced(const Peer& peer, Search search, const std::vector<u32>& offsets, u32 source,
                      Reset reset, Poison poison, Check check) {
  // Below this, small tiles keep more of the card busy.
  constexpr u32 MANY_EDGES = 1 << 20;
  const Level first{allocate<Span>(offsets.size()),
                    allocate<Span>(offsets.size()),
                    allocate<u64>(2),
                    1,
                    offsets[source + 1] - offsets[source],
                    0};
  auto run = [&] {
    reset();
    begin_balanced<<<1, 1>>>(search, first, source);
    for (Level level = first; level.edges > 0; level.index++) {
      if (level.edges < MANY_EDGES)
        balanced<1><<<div_ceil(level.edges, THREADS), THREADS>>>(search, level);
      else
        balanced<8><<<div_ceil(level.edges, 8 * THREADS), THREADS>>>(search, level);
      u64 size = read_back(level.sizes + level.index % 2);
      level.len = size >> 32;
      level.edges = u32(size);
      std::swap(level.frontier, level.next);
    }
  };
  peer.measure("balanced", poison, run, check);
}
