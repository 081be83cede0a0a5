// Part of quadtree.cu: a block for each node, and a child grid of four for each node that splits.
#pragma once

#include "textbook.cuh"

// Wide blocks help near the root, where few run at once.
__host__ __device__ u32 threads_for(u32 points) { return points > 1 << 14 ? 1024 : 128; }

// Gives a point its place among those of its quadrant, with one atomic a warp for each. A whole warp calls
// it, and a thread with no point has quadrant 4.
__device__ u32 take_place(u32* tallies, u32 quadrant) {
  u32 alike = __match_any_sync(ALL_LANES, quadrant), rank = __popc(alike & ((1u << threadIdx.x % WARP) - 1));
  u32 before = rank == 0 ? atomicAdd(tallies + quadrant, __popc(alike)) : 0;
  return __shfl_sync(ALL_LANES, before, __ffs(alike) - 1) + rank;
}

__global__ void textbook_children(Tree tree, Node parent, uint4 counts, const float2* from);

__device__ void build(Tree tree, Node node, const float2* from) {
  u32 end = node.start + node.len;
  if (node.is_leaf()) {
    if (threadIdx.x == 0) tree.leaves[atomicAdd(tree.leaf_count, 1)] = node;
    if (from == tree.result) return;
    for (u32 at = node.start + threadIdx.x; at < end; at += blockDim.x) tree.result[at] = from[at];
    return;
  }
  __shared__ u32 counted[4], placed[5];
  if (threadIdx.x < 4) counted[threadIdx.x] = placed[threadIdx.x] = 0;
  __syncthreads();
  u32 own[4] = {};
  for (u32 at = node.start + threadIdx.x; at < end; at += blockDim.x) {
    u32 quadrant = tree.square.quadrant(from[at], node.depth);
    for (u32 other = 0; other < 4; other++) own[other] += other == quadrant;
  }
  for (u32 quadrant = 0; quadrant < 4; quadrant++) atomicAdd(counted + quadrant, own[quadrant]);
  __syncthreads();

  uint4 counts{counted[0], counted[1], counted[2], counted[3]};
  float2* to = from == tree.result ? tree.spare : tree.result;
  for (u32 first = node.start; first < end; first += blockDim.x) {
    u32 at = first + threadIdx.x;
    float2 point = at < end ? from[at] : float2{};
    u32 quadrant = at < end ? tree.square.quadrant(point, node.depth) : 4;
    u32 place = take_place(placed, quadrant);
    if (at < end) to[node.child(counts, quadrant).start + place] = point;
  }
  __syncthreads();
  if (threadIdx.x > 0) return;
  with_ticket([=](u32) {
    textbook_children<<<4, threads_for(node.len), 0, cudaStreamFireAndForget>>>(tree, node, counts, to);
  });
}

__global__ void textbook_children(Tree tree, Node parent, uint4 counts, const float2* from) {
  Node node = parent.child(counts, blockIdx.x);
  if (node.len > 0) build(tree, node, from);
}

__global__ void textbook(Tree tree) { build(tree, {0, tree.len, 0}, tree.input); }

// In Z order, each leaf brings those of its ancestors that the leaf before does not have.
u32 count_inner_nodes(const Finished& tree, Square square) {
  u32 count = tree.leaves.at(0).depth;
  for (size_t nth = 1; nth < tree.leaves.size(); nth++) {
    Node leaf = tree.leaves[nth];
    uint2 own = square.cell(tree.points[leaf.start]), other = square.cell(tree.points[leaf.start - 1]);
    u32 shared_depth = __builtin_clz((own.x ^ other.x) | (own.y ^ other.y)) - (32 - MAX_DEPTH);
    count += leaf.depth - 1 - shared_depth;
  }
  return count;
}

template <class Poison, class Check>
void measure_all(const Peer& peer, Tree tree, const Finished& expected, Poison poison, Check check) {
  auto run = [&] {
    fill_bytes(tree.leaf_count, 0, 1);
    textbook<<<1, threads_for(tree.len)>>>(tree);
  };
  measure_textbook(peer, count_inner_nodes(expected, tree.square), poison, run, check);
}
