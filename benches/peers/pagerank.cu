// PageRank by pulling along in-edges. Input: their offsets and sources, the fraction of a vertex's rank that
// each of its out-edges carries, the damping, the tolerance, and the right rounds and ranks.
//
// A vertex with no way out is stranded: its fraction is 0, and its rank goes to all. Each variant gives its
// number of rounds as `work`.
#include <cmath>

#include "sparse.cuh"
#include "while_node.cuh"

constexpr u32 WARPS = THREADS / WARP;

// Over all vertices. In f32, the error in the stranded rank would be as large as the tolerance.
struct Totals {
  double change, stranded;
};

// The sum over each group of `LANES` neighbouring lanes.
template <u32 LANES = WARP, class T>
__device__ T lanes_sum(T sum) {
  for (u32 distance = LANES / 2; distance; distance /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  return sum;
}

// A whole warp calls this, and its first lane does the adding.
__device__ void add_warp(Totals* totals, Totals own) {
  own = {lanes_sum(own.change), lanes_sum(own.stranded)};
  if (threadIdx.x % WARP != 0) return;
  atomicAdd(&totals->change, own.change);
  atomicAdd(&totals->stranded, own.stranded);
}

// The same for a block, with one pair of atomics.
__device__ void add_block(Totals* totals, Totals own) {
  __shared__ Totals of_warps[WARPS];
  own = {lanes_sum(own.change), lanes_sum(own.stranded)};
  if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = own;
  __syncthreads();
  if (threadIdx.x < WARP) add_warp(totals, threadIdx.x < WARPS ? of_warps[threadIdx.x] : Totals{});
}

struct Ranking {
  u32 vertices, max_rounds;
  float damping, tolerance;
  const u32 *offsets, *sources;
  const float* fractions;
  float* ranks;

  // What every vertex gets, whatever its edges.
  __device__ float base(double stranded) const {
    return (1 - damping + damping * float(stranded)) / vertices;
  }

  __host__ __device__ bool goes_on(u32 rounds, double change) const {
    return change >= tolerance && rounds < max_rounds;
  }

  // A round reads the totals of the one before, adds to its own, and zeroes those of the next.
  __host__ __device__ static u32 slot(u32 round) { return round % 3; }
};

// `shares` is null where the matrix holds the fractions. The totals must be zero.
__global__ void start(Ranking r, float* shares, Totals* totals) {
  Totals own{};
  float rank = 1.0f / r.vertices;
  for (u32 vertex = thread_index(); vertex < r.vertices; vertex += gridDim.x * THREADS) {
    float fraction = __ldg(r.fractions + vertex);
    r.ranks[vertex] = rank;
    if (shares) shares[vertex] = rank * fraction;
    if (fraction == 0) own.stranded += rank;
  }
  add_block(totals, own);
}

// All that follows a product by cuSPARSE.
__global__ void update(Ranking r, const float* sums, Totals* totals, u32 round) {
  if (thread_index() == 0) totals[r.slot(round + 1)] = {};
  float base = r.base(totals[r.slot(round - 1)].stranded);
  Totals own{};
  for (u32 vertex = thread_index(); vertex < r.vertices; vertex += gridDim.x * THREADS) {
    float old = r.ranks[vertex], fraction = __ldg(r.fractions + vertex);
    float rank = base + r.damping * __ldg(sums + vertex);
    r.ranks[vertex] = rank;
    own.change += fabsf(rank - old);
    if (fraction == 0) own.stranded += rank;
  }
  add_block(totals + r.slot(round), own);
}

// What the while node's kernel keeps between rounds. It starts as zeros.
struct Progress {
  Totals totals[3];
  u32 rounds, finished_blocks;
};

// A thread has this many loads in flight.
constexpr u32 LOADS = 8;
// A short row gets this many lanes, one of up to WARP_ROW edges a warp, and a longer one the block.
constexpr u32 GROUP = THREADS / WARP, GROUP_ROW = GROUP * LOADS, WARP_ROW = 2 * WARP * LOADS;

// The sum of the shares along every `STEP`th edge from `first`.
template <u32 STEP>
__device__ float pull(const u32* sources, const float* shares, u32 first, u32 end) {
  constexpr u32 NOBODY = ~0u;
  float sum = 0;
  for (; first < end; first += LOADS * STEP) {
    u32 from[LOADS];
    float batch = 0;
#pragma unroll
    for (u32 nth = 0; nth < LOADS; nth++)
      from[nth] = first + nth * STEP < end ? __ldg(sources + first + nth * STEP) : NOBODY;
#pragma unroll
    for (u32 nth = 0; nth < LOADS; nth++) batch += from[nth] != NOBODY ? __ldg(shares + from[nth]) : 0;
    sum += batch;
  }
  return sum;
}

// Every warp of a block has the same 32 rows, one in each lane. A lane gets its warp's part of its row's sum.
__device__ float pull_tile(const u32* sources, const float* shares, u32 first, u32 end) {
  u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, len = end - first;
  auto of_row = [](u32 value, u32 row) { return __shfl_sync(ALL_LANES, value, row); };

  u32 own_row = threadIdx.x / GROUP, short_end = len <= GROUP_ROW ? end : first;
  float sum = pull<GROUP>(sources, shares, of_row(first, own_row) + lane % GROUP, of_row(short_end, own_row));
  sum = __shfl_sync(ALL_LANES, lanes_sum<GROUP>(sum), lane * GROUP % WARP);
  float part = lane * GROUP / WARP == warp ? sum : 0;

  u32 rows = __ballot_sync(ALL_LANES, len > GROUP_ROW && len <= WARP_ROW);
  for (u32 nth = 0; rows; nth++, rows &= rows - 1) {
    if (nth % WARPS != warp) continue;
    u32 row = __ffs(rows) - 1;
    sum = lanes_sum(pull<WARP>(sources, shares, of_row(first, row) + lane, of_row(end, row)));
    if (lane == row) part = sum;
  }
  for (rows = __ballot_sync(ALL_LANES, len > WARP_ROW); rows; rows &= rows - 1) {
    u32 row = __ffs(rows) - 1;
    sum = lanes_sum(pull<THREADS>(sources, shares, of_row(first, row) + threadIdx.x, of_row(end, row)));
    if (lane == row) part = sum;
  }
  return part;
}

// A whole round: pulls from one half of `shares`, and writes the other. Each block must have a tile.
__global__ void __launch_bounds__(THREADS, 8)
    fused_round(Ranking r, float* shares, Progress* progress, cudaGraphConditionalHandle condition) {
  // With two, the other warps can start on the next tile while the first reads this one's.
  __shared__ float parts[2][WARPS][WARP];
  u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, round = progress->rounds + 1;
  const float* before = shares + size_t((round - 1) % 2) * r.vertices;
  float* after = shares + size_t(round % 2) * r.vertices;
  float base = r.base(progress->totals[r.slot(round - 1)].stranded);
  Totals own{};
  for (u32 tile = blockIdx.x, side = 0; tile < div_ceil(r.vertices, WARP); tile += gridDim.x, side ^= 1) {
    u32 vertex = tile * WARP + lane;
    bool updates = warp == 0 && vertex < r.vertices;
    u32 first = __ldg(r.offsets + min(vertex, r.vertices)),
        end = __ldg(r.offsets + min(vertex + 1, r.vertices));
    float old = updates ? r.ranks[vertex] : 0, fraction = updates ? __ldg(r.fractions + vertex) : 0;
    parts[side][warp][lane] = pull_tile(r.sources, before, first, end);
    __syncthreads();
    if (!updates) continue;
    float sum = 0;
    for (u32 nth = 0; nth < WARPS; nth++) sum += parts[side][nth][lane];
    float rank = base + r.damping * sum;
    r.ranks[vertex] = rank;
    after[vertex] = rank * fraction;
    own.change += fabsf(rank - old);
    if (fraction == 0) own.stranded += rank;
  }
  if (warp != 0) return;
  Totals* totals = progress->totals + r.slot(round);
  add_warp(totals, own);
  if (lane != 0) return;
  __threadfence();
  if (atomicInc(&progress->finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  progress->totals[r.slot(round + 1)] = {};
  progress->rounds = round;
  cudaGraphSetConditional(condition, r.goes_on(round, __ldcg(&totals->change)));
}

// As many blocks as can run at once, or as are wanted if that is fewer.
template <class Kernel>
u32 resident_blocks(Kernel kernel, u32 wanted) {
  int multiprocessors, each;
  CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, THREADS, 0));
  return std::min<u32>(wanted, multiprocessors * each);
}

// The matrix has each edge's fraction as its value, and cuSPARSE studies it off the clock.
template <class Measure>
void measure_cusparse(Ranking r, const std::vector<float>& values, Measure measure) {
  float* sums = allocate<float>(r.vertices);
  Totals* totals = allocate<Totals>(3);
  SparseProduct product(r.vertices, values.size(), r.offsets, r.sources, upload(values), r.ranks, sums);
  product.preprocess();
  fill_bytes(sums, 0, r.vertices);

  u32 rounds = 0, blocks = resident_blocks(update, div_ceil(r.vertices, THREADS));
  auto run = [&] {
    fill_bytes(totals, 0, 3);
    start<<<blocks, THREADS>>>(r, nullptr, totals);
    rounds = 0;
    do {
      product.run();
      update<<<blocks, THREADS>>>(r, sums, totals, ++rounds);
    } while (r.goes_on(rounds, read_back(&totals[r.slot(rounds)].change)));
  };
  measure("cusparse", run, [&] { return rounds; });
}

template <class Measure>
void measure_while_node(Ranking r, Measure measure) {
  float* shares = allocate<float>(2 * size_t(r.vertices));
  Progress* progress = allocate<Progress>(1);
  u32 start_blocks = resident_blocks(start, div_ceil(r.vertices, THREADS));
  u32 round_blocks = resident_blocks(fused_round, div_ceil(r.vertices, WARP));
  auto before = [&](cudaStream_t stream) {
    CUDA(cudaMemsetAsync(progress, 0, sizeof *progress, stream));
    start<<<start_blocks, THREADS, 0, stream>>>(r, shares, progress->totals);
  };
  auto body = [&](cudaStream_t stream, cudaGraphConditionalHandle condition) {
    fused_round<<<round_blocks, THREADS, 0, stream>>>(r, shares, progress, condition);
  };
  cudaGraphExec_t loop = build_loop(before, body);
  measure(
      "while-node", [&] { CUDA(cudaGraphLaunch(loop, nullptr)); },
      [&] { return read_back(&progress->rounds); });
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  auto offsets = peer.array<u32>();
  auto sources = peer.array<u32>();
  auto fractions = peer.array<float>();
  float damping = peer.scalar<float>();
  float tolerance = peer.scalar<float>();
  u32 expected_rounds = peer.scalar<u32>();
  auto expected = peer.array<float>();
  u32 vertices = expected.size();
  // Rounding can move the round in which the change falls below the tolerance.
  constexpr u32 SPARE_ROUNDS = 2;
  Ranking r{vertices,          expected_rounds + SPARE_ROUNDS + 1,
            damping,           tolerance,
            upload(offsets),   upload(sources),
            upload(fractions), allocate<float>(vertices)};

  auto check = [&](u32 rounds) -> Problem {
    if (rounds > expected_rounds + SPARE_ROUNDS || rounds + SPARE_ROUNDS < expected_rounds)
      return "it took " + std::to_string(rounds) + " rounds, not " + std::to_string(expected_rounds);
    auto ranks = download(r.ranks, vertices);
    double distance = 0;
    for (u32 vertex = 0; vertex < vertices; vertex++) distance += std::abs(ranks[vertex] - expected[vertex]);
    return distance <= 10 * tolerance ? "" : "the ranks are off by " + std::to_string(distance);
  };
  auto measure = [&](const char* variant, auto run, auto rounds) {
    fill_bytes(r.ranks, 0xff, vertices);
    double ms = Peer::median_ms(3, 15, [] {}, run);
    Peer::report(variant, check(rounds()), ms, 0, rounds());
  };
  if (peer.wants("cusparse")) {
    std::vector<float> values(sources.size());
    std::transform(sources.begin(), sources.end(), values.begin(), [&](u32 from) { return fractions[from]; });
    measure_cusparse(r, values, measure);
  }
  if (peer.wants("while-node")) measure_while_node(r, measure);
}
