// The host loop and the kernels that BFS and SSSP share. A search has `graph`, `start(source)`,
// `offer(vertex, round)` and `follow(edge, offer)`, which gives a vertex for the next frontier or NOBODY.
#pragma once

#include "peer.cuh"
#ifdef __CUDACC_RDC__
#include "textbook.cuh"
#endif

constexpr u32 NOBODY = ~0u;

struct Graph {
  const u32 *offsets, *targets;

  __device__ u32 first_edge(u32 vertex) const { return __ldg(offsets + vertex); }
  __device__ u32 degree(u32 vertex) const { return first_edge(vertex + 1) - first_edge(vertex); }
  __device__ u32 target(u32 edge) const { return __ldg(targets + edge); }
};

struct Round {
  u32 *frontier, *next;
  // Round n counts the next frontier in sizes[n % 2], and zeroes the other.
  u32* sizes;
  u32 len, index;

  __device__ u32 vertex(u32 position) const {
    if (thread_index() == 0) sizes[(index + 1) % 2] = 0;
    return position < len ? __ldg(frontier + position) : NOBODY;
  }

  template <class Search>
  __device__ void visit(Search search, u32 vertex, u32 skipped, u32 step) const {
    auto offer = search.offer(vertex, index);
    u32 end = search.graph.first_edge(vertex + 1);
    for (u32 edge = search.graph.first_edge(vertex) + skipped; edge < end; edge += step) {
      if (u32 target = search.follow(edge, offer); target != NOBODY)
        next[atomicAdd(sizes + index % 2, 1)] = target;
    }
  }
};

template <class Search>
__global__ void begin(Search search, Round round, u32 source) {
  search.start(source);
  round.frontier[0] = source;
  round.sizes[0] = 0;
}

#ifndef __CUDACC_RDC__
template <class Search>
__global__ void flat(Search search, Round round) {
  if (u32 vertex = round.vertex(thread_index()); vertex != NOBODY) round.visit(search, vertex, 0, 1);
}

template <class Search>
__global__ void flat_warp(Search search, Round round) {
  u32 vertex = round.vertex(blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP);
  if (vertex != NOBODY) round.visit(search, vertex, threadIdx.x % WARP, WARP);
}
#else
template <class Search>
__global__ void textbook_vertex(Search search, Round round, u32 vertex) {
  round.visit(search, vertex, thread_index(), gridDim.x * blockDim.x);
}

template <class Search>
__global__ void textbook(Search search, Round round) {
  u32 vertex = round.vertex(thread_index());
  if (vertex == NOBODY) return;
  u32 degree = search.graph.degree(vertex);
  if (degree <= CHILD_THRESHOLD) return round.visit(search, vertex, 0, 1);
  with_ticket([=](u32) {
    textbook_vertex<<<div_ceil(degree, 128), 128, 0, cudaStreamFireAndForget>>>(search, round, vertex);
  });
}
#endif

template <class Search, class Reset, class Poison, class Check>
void measure_search(const Peer& peer, Search search, const std::vector<u32>& offsets, u32 source, Reset reset,
                    Poison poison, Check check) {
  const Round first{allocate<u32>(offsets.size()), allocate<u32>(offsets.size()), allocate<u32>(2), 1, 0};
  auto loop = [&](auto launch) {
    return [&, launch] {
      reset();
      begin<<<1, 1>>>(search, first, source);
      for (Round round = first; round.len > 0; round.index++) {
        launch(round);
        round.len = read_back(round.sizes + round.index % 2);
        std::swap(round.frontier, round.next);
      }
    };
  };
#ifndef __CUDACC_RDC__
  auto by_threads = [&](Round round) { flat<<<div_ceil(round.len, THREADS), THREADS>>>(search, round); };
  auto by_warps = [&](Round round) {
    flat_warp<<<div_ceil(round.len, THREADS / WARP), THREADS>>>(search, round);
  };
  peer.measure("flat", poison, loop(by_threads), check);
  peer.measure("flat-warp", poison, loop(by_warps), check);
#else
  auto by_children = [&](Round round) {
    return_tickets();
    textbook<<<div_ceil(round.len, THREADS), THREADS>>>(search, round);
  };
  // No frontier holds a vertex twice.
  measure_textbook(peer, count_long_ranges(offsets), poison, loop(by_children), check);
#endif
}
