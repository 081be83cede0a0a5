// Part of quadtree.cu: two kernels for each depth, with a thread for each point, as in the Rust `flat`.
#pragma once

// The owner of a point that has reached its leaf.
constexpr u32 SETTLED = ~0u;

struct Round {
  const float2* points;
  float2* next_points;
  // The start of each point's node.
  u32 *owners, *next_owners;
  // Each point's position in its child, and the points in each child.
  u32 *ranks, *counts;
  // Set to the next depth, if a node there must split.
  u32* goes_on;
  u32 depth;
};

// Nodes that split start over LEAF_POINTS apart, so each has four counters to itself.
__device__ u32 first_counter(u32 owner) { return owner / LEAF_POINTS * 4; }

__global__ void count_points(Tree tree, Round round) {
  constexpr u32 COUNTERS = 4 * (THREADS / LEAF_POINTS + 1);
  __shared__ u32 tallies[COUNTERS];
  u32 at = thread_index(), owner = at < tree.len ? round.owners[at] : SETTLED;
  bool moves = owner != SETTLED;
  float2 point = moves ? round.points[at] : float2{};
  if (threadIdx.x < COUNTERS) tallies[threadIdx.x] = 0;
  if (!__syncthreads_or(moves)) return;
  u32 quadrant = tree.square.quadrant(point, round.depth), block_start = blockIdx.x * THREADS;
  u32 tally = quadrant + (owner < block_start ? 0 : 4 + first_counter(owner - block_start));
  u32 rank = moves ? atomicAdd(tallies + tally, 1) : 0;
  __syncthreads();
  if (moves && rank == 0)
    tallies[tally] = atomicAdd(round.counts + first_counter(owner) + quadrant, tallies[tally]);
  __syncthreads();
  if (moves) round.ranks[at] = tallies[tally] + rank;
}

__global__ void move_points(Tree tree, Round round) {
  __shared__ u32 listed;
  if (threadIdx.x == 0) listed = 0;
  u32 at = thread_index(), owner = at < tree.len ? round.owners[at] : SETTLED;
  Node child{};
  bool is_first = false;
  if (owner != SETTLED) {
    float2 point = round.points[at];
    u32 rank = round.ranks[at];
    uint4 counts = *reinterpret_cast<const uint4*>(round.counts + first_counter(owner));
    child = Node{owner, 0, round.depth}.child(counts, tree.square.quadrant(point, round.depth));
    is_first = rank == 0;
    (child.is_leaf() ? tree.result : round.next_points)[child.start + rank] = point;
    round.next_owners[child.start + rank] = child.is_leaf() ? SETTLED : child.start;
  } else if (at < tree.len) {
    round.next_owners[at] = SETTLED;
  }
  if (__syncthreads_or(is_first && !child.is_leaf()) && threadIdx.x == 0) *round.goes_on = round.depth + 1;

  bool lists = is_first && child.is_leaf();
  u32 place = lists ? atomicAdd(&listed, 1) : 0;
  if (!__syncthreads_or(lists)) return;
  if (threadIdx.x == 0) listed = atomicAdd(tree.leaf_count, listed);
  __syncthreads();
  if (lists) tree.leaves[listed + place] = child;
}

template <class Poison, class Check>
void measure_all(const Peer& peer, Tree tree, const Finished&, Poison poison, Check check) {
  u32 counters = 4 * div_ceil(tree.len, LEAF_POINTS), blocks = div_ceil(tree.len, THREADS);
  float2* second_spare = allocate<float2>(tree.len);
  const Round first{tree.input,
                    tree.spare,
                    allocate<u32>(tree.len),
                    allocate<u32>(tree.len),
                    allocate<u32>(tree.len),
                    allocate<u32>(counters),
                    allocate<u32>(1),
                    0};
  auto run = [&] {
    fill_bytes(tree.leaf_count, 0, 1);
    fill_bytes(first.owners, 0, tree.len);
    fill_bytes(first.goes_on, 0, 1);
    for (Round round = first;; round.depth++) {
      fill_bytes(round.counts, 0, counters);
      count_points<<<blocks, THREADS>>>(tree, round);
      move_points<<<blocks, THREADS>>>(tree, round);
      if (read_back(round.goes_on) == round.depth) break;
      round.points = round.next_points;
      round.next_points = round.points == tree.spare ? second_spare : tree.spare;
      std::swap(round.owners, round.next_owners);
    }
  };
  peer.measure("flat", poison, run, check);
}
