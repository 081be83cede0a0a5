// Breadth-first search. Input: the source, offsets, targets and the right levels.
#include "search.cuh"
#ifndef __CUDACC_RDC__
#include "balanced.cuh"
#endif

constexpr u32 UNREACHED = ~0u;

struct Bfs {
  Graph graph;
  u32* levels;

  __device__ void start(u32 source) const { levels[source] = 0; }
  __device__ u32 offer(u32, u32 round) const { return round + 1; }
  __device__ bool looks_new(u32 vertex) const { return levels[vertex] == UNREACHED; }
  __device__ bool claim(u32 vertex, u32 level) const {
    return atomicMin(levels + vertex, level) == UNREACHED;
  }

  __device__ u32 follow(u32 edge, u32 level) const {
    u32 target = graph.target(edge);
    return looks_new(target) && claim(target, level) ? target : NOBODY;
  }
};

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 source = peer.scalar<u32>();
  auto offsets = peer.array<u32>();
  Graph graph{upload(offsets), upload(peer.array<u32>())};
  auto expected = peer.array<u32>();
  size_t vertices = expected.size();
  Bfs bfs{graph, allocate<u32>(vertices)};

  auto reset = [&] { fill_bytes(bfs.levels, 0xff, vertices); };
  auto poison = [&] { fill_bytes(bfs.levels, 0xfe, vertices); };
  auto check = [&] { return first_difference(download(bfs.levels, vertices), expected); };
  measure_search(peer, bfs, offsets, source, reset, poison, check);
#ifndef __CUDACC_RDC__
  measure_balanced(peer, bfs, offsets, source, reset, poison, check);
#endif
}
