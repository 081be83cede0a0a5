// A point quadtree: the points in Z order, and a list of the leaves that have any.
// Input: over 32 points, then the right points and the right leaves.
#include <cfloat>
#include <cstring>

#include "peer.cuh"

constexpr u32 LEAF_POINTS = 32, MAX_DEPTH = 24, CELLS = 1 << MAX_DEPTH;

struct Square {
  float2 half_corner;
  float scale;

  __host__ __device__ uint2 cell(float2 point) const {
    u32 x = (point.x * 0.5f - half_corner.x) * scale, y = (point.y * 0.5f - half_corner.y) * scale;
    return {x < CELLS ? x : CELLS - 1, y < CELLS ? y : CELLS - 1};
  }

  __device__ u32 quadrant(float2 point, u32 depth) const {
    uint2 at = cell(point);
    u32 bit = MAX_DEPTH - 1 - depth;
    return (at.x >> bit & 1) | (at.y >> bit & 1) << 1;
  }
};

struct Node {
  u32 start, len, depth;

  __device__ bool is_leaf() const { return len <= LEAF_POINTS || depth == MAX_DEPTH; }

  __device__ Node child(uint4 counts, u32 quadrant) const {
    u32 before =
        (quadrant > 0 ? counts.x : 0) + (quadrant > 1 ? counts.y : 0) + (quadrant > 2 ? counts.z : 0);
    u32 own = quadrant == 0 ? counts.x : quadrant == 1 ? counts.y : quadrant == 2 ? counts.z : counts.w;
    return {start + before, own, depth + 1};
  }

  bool operator==(const Node& other) const {
    return start == other.start && len == other.len && depth == other.depth;
  }
};

struct Tree {
  const float2* input;
  float2 *result, *spare;
  Node* leaves;
  u32* leaf_count;
  u32 len;
  Square square;
};

struct Finished {
  std::vector<float2> points;
  std::vector<Node> leaves;
};

#ifndef __CUDACC_RDC__
#include "quadtree_flat.cuh"
#else
#include "quadtree_textbook.cuh"
#endif

Square square_around(const std::vector<float2>& points) {
  float2 corner{FLT_MAX, FLT_MAX};
  float reach = 0;
  for (float2 point : points)
    corner = {std::min(corner.x, point.x * 0.5f), std::min(corner.y, point.y * 0.5f)};
  for (float2 point : points) reach = std::max({reach, point.x * 0.5f - corner.x, point.y * 0.5f - corner.y});
  return {corner, std::min(CELLS / reach, FLT_MAX)};
}

// A hash of each leaf's points, whatever their order.
std::vector<u64> fingerprints(const Finished& tree) {
  std::vector<u64> sums;
  for (Node leaf : tree.leaves) {
    u64 sum = 0, bits;
    for (u32 at = leaf.start; at < leaf.start + leaf.len; at++) {
      std::memcpy(&bits, &tree.points[at], sizeof bits);
      bits *= 0x9e3779b97f4a7c15;
      sum += bits ^ bits >> 29;
    }
    sums.push_back(sum);
  }
  return sums;
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  auto points = peer.array<float2>();
  Finished expected{peer.array<float2>(), peer.array<Node>()};
  u32 len = points.size();
  if (len <= LEAF_POINTS) stop("the root must split");
  Tree tree{upload(points),       allocate<float2>(len), allocate<float2>(len),
            allocate<Node>(len),  allocate<u32>(1),      len,
            square_around(points)};

  auto check = [&] {
    Finished found{download(tree.result, len),
                   download(tree.leaves, std::min(read_back(tree.leaf_count), len))};
    std::sort(found.leaves.begin(), found.leaves.end(), [](Node a, Node b) { return a.start < b.start; });
    if (Problem leaves = first_difference(found.leaves, expected.leaves); !leaves.empty())
      return "leaves: " + leaves;
    return first_difference(fingerprints(found), fingerprints(expected));
  };
  measure_all(peer, tree, expected, [&] { fill_bytes(tree.result, 0xff, len); }, check);
}
