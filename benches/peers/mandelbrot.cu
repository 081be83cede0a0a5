// The Mandelbrot set over [-1.5, 0.5] × [-1, 1].
// Input: the size, the dwell limit and the right sum of dwells.
#include "peer.cuh"

constexpr u32 ROOT_SIDE = 512, BLOCK_SIDE = 16;

struct Picture {
  u32* dwells;
  u32 size, max_dwell;
  float step;

  // It rounds just as the Rust kernel does. A product by __fmul_rn is never fused.
  __device__ u32 dwell(u32 x, u32 y) const {
    float c_re = fmaf(x, step, -1.5f), c_im = fmaf(y, step, -1.0f), re = c_re, im = c_im;
    u32 count = 0;
    for (; count < max_dwell; count++) {
      float im_squared = __fmul_rn(im, im);
      if (!(fmaf(re, re, im_squared) < 4.0f)) break;
      im = fmaf(re + re, im, c_im);
      re = fmaf(re, re, c_re - im_squared);
    }
    return count;
  }

  __device__ u32& at(u32 x, u32 y) const { return dwells[y * size + x]; }
};

__global__ void draw(Picture picture, u32 left, u32 bottom) {
  u32 x = left + thread_index(), y = bottom + blockIdx.y * blockDim.y + threadIdx.y;
  picture.at(x, y) = picture.dwell(x, y);
}

void draw_all(Picture picture) {
  u32 across = picture.size / BLOCK_SIDE;
  draw<<<dim3(across, across), dim3(BLOCK_SIDE, BLOCK_SIDE)>>>(picture, 0, 0);
}

struct Totals {
  u64 dwells, differing;
};

// A block for each row.
__global__ void add_up(Picture picture, Picture other, Totals* totals) {
  u64 dwells = 0, differing = 0;
  for (u32 x = threadIdx.x; x < picture.size; x += blockDim.x) {
    dwells += picture.at(x, blockIdx.x);
    differing += picture.at(x, blockIdx.x) != other.at(x, blockIdx.x);
  }
  atomicAdd(&totals->dwells, dwells);
  if (differing) atomicAdd(&totals->differing, differing);
}

// `exact` must have the right sum, and about one pixel in a million of `found` may differ from it.
Problem compare(Picture exact, Picture found, u64 expected_sum) {
  Totals* on_device = upload(std::vector<Totals>(1));
  add_up<<<exact.size, THREADS>>>(exact, found, on_device);
  Totals totals = read_back(on_device);
  if (totals.dwells != expected_sum) return "the dwells add up to " + std::to_string(totals.dwells);
  u64 allowed = std::max<u64>(16, u64(exact.size) * exact.size / 1000000);
  return totals.differing <= allowed ? "" : std::to_string(totals.differing) + " pixels differ";
}

#ifdef __CUDACC_RDC__
#include "textbook.cuh"

constexpr u32 SPLIT = 4, LEAF_SIDE = 32, BORDER_THREADS = 128, MIXED = ~0u;

// The dwell of a tile's whole border, or MIXED. A whole block calls it.
__device__ u32 border_dwell(Picture picture, u32 left, u32 bottom, u32 side) {
  u32 corner = picture.dwell(left, bottom), last = side - 1;
  bool differs = false;
  for (u32 at = threadIdx.x; at < 4 * side && !differs; at += BORDER_THREADS) {
    u32 along = at % side, edge = at / side, across = edge % 2 * last;
    differs =
        corner != picture.dwell(left + (edge < 2 ? along : across), bottom + (edge < 2 ? across : along));
  }
  return __syncthreads_or(differs) ? MIXED : corner;
}

__global__ void paint(Picture picture, u32 left, u32 bottom, u32 dwell) {
  picture.at(left + thread_index(), bottom + blockIdx.y * blockDim.y + threadIdx.y) = dwell;
}

// Mariani and Silver's method: a block for each tile, which launches one child grid.
__global__ void textbook(Picture picture, u32 left, u32 bottom, u32 side) {
  u32 x = left + blockIdx.x * side, y = bottom + blockIdx.y * side;
  u32 dwell = border_dwell(picture, x, y, side);
  if (threadIdx.x > 0) return;
  with_ticket([=](u32) {
    if (dwell != MIXED) {
      paint<<<dim3(side / 32, side / 8), dim3(32, 8), 0, cudaStreamFireAndForget>>>(picture, x, y, dwell);
    } else if (side > LEAF_SIDE) {
      textbook<<<dim3(SPLIT, SPLIT), BORDER_THREADS, 0, cudaStreamFireAndForget>>>(picture, x, y,
                                                                                   side / SPLIT);
    } else {
      dim3 blocks(side / BLOCK_SIDE, side / BLOCK_SIDE), threads(BLOCK_SIDE, BLOCK_SIDE);
      draw<<<blocks, threads, 0, cudaStreamFireAndForget>>>(picture, x, y);
    }
  });
}

// Counts the tiles that `textbook` will visit, and launches nothing. A block for each root.
__global__ void count_tiles(Picture picture, u32* tiles) {
  constexpr u32 PARTS = SPLIT * SPLIT, SIDE = ROOT_SIDE / SPLIT;
  static_assert(SIDE / SPLIT == LEAF_SIDE);
  u32 x = blockIdx.x * ROOT_SIDE, y = blockIdx.y * ROOT_SIDE, count = 1;
  if (border_dwell(picture, x, y, ROOT_SIDE) == MIXED) {
    for (u32 part = 0; part < PARTS; part++) {
      count += border_dwell(picture, x + part % SPLIT * SIDE, y + part / SPLIT * SIDE, SIDE) == MIXED
                   ? 1 + PARTS
                   : 1;
    }
  }
  if (threadIdx.x == 0) atomicAdd(tiles, count);
}
#endif

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 size = peer.scalar<u32>(), max_dwell = peer.scalar<u32>();
  u64 expected_sum = peer.scalar<u64>();
  if (size % ROOT_SIDE) stop("the size must be a multiple of 512");
  size_t pixels = size_t(size) * size;
  Picture picture{allocate<u32>(pixels), size, max_dwell, 2.0f / size};
  auto poison = [&] { fill_bytes(picture.dwells, 0xff, pixels); };

#ifndef __CUDACC_RDC__
  peer.measure(
      "flat", poison, [&] { draw_all(picture); }, [&] { return compare(picture, picture, expected_sum); });
#else
  Picture exact = picture;
  exact.dwells = allocate<u32>(pixels);
  draw_all(exact);
  dim3 roots(size / ROOT_SIDE, size / ROOT_SIDE);
  u32* tiles = upload(std::vector<u32>(1));
  count_tiles<<<roots, BORDER_THREADS>>>(picture, tiles);
  measure_textbook(
      peer, read_back(tiles), poison, [&] { textbook<<<roots, BORDER_THREADS>>>(picture, 0, 0, ROOT_SIDE); },
      [&] { return compare(exact, picture, expected_sum); });
#endif
}
