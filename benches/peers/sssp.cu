// Bellman-Ford over a frontier. Input: the source, offsets, targets, weights and the right distances.
#include <cmath>

#include "search.cuh"

struct Sssp {
  struct Offer {
    float distance;
    u32 round;
  };

  Graph graph;
  const float* weights;
  float* distances;
  // The last round whose frontier each vertex joined.
  u32* joined;

  __device__ void start(u32 source) const { distances[source] = 0; }
  __device__ Offer offer(u32 vertex, u32 round) const { return {distances[vertex], round + 1}; }

  __device__ u32 follow(u32 edge, Offer offer) const {
    float offered = offer.distance + __ldg(weights + edge);
    u32 target = graph.target(edge), bits = __float_as_uint(offered);
    // Floats that are not negative are in the order of their bits.
    bool is_shorter =
        offered < distances[target] && bits < atomicMin(reinterpret_cast<u32*>(distances) + target, bits);
    return is_shorter && atomicExch(joined + target, offer.round) != offer.round ? target : NOBODY;
  }
};

__global__ void forget(Sssp sssp, u32 vertices) {
  u32 vertex = thread_index();
  if (vertex >= vertices) return;
  sssp.distances[vertex] = INFINITY;
  sssp.joined[vertex] = 0;
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 source = peer.scalar<u32>();
  auto offsets = peer.array<u32>();
  Graph graph{upload(offsets), upload(peer.array<u32>())};
  const float* weights = upload(peer.array<float>());
  auto expected = peer.array<float>();
  u32 vertices = expected.size();
  Sssp sssp{graph, weights, allocate<float>(vertices), allocate<u32>(vertices)};

  auto reset = [&] { forget<<<div_ceil(vertices, THREADS), THREADS>>>(sssp, vertices); };
  auto poison = [&] { fill_bytes(sssp.distances, 0xff, vertices); };
  auto check = [&] { return first_difference(download(sssp.distances, vertices), expected); };
  measure_search(peer, sssp, offsets, source, reset, poison, check);
}
