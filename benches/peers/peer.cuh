// What every peer shares: its command line, its input file, timing and the JSON lines.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using u32 = unsigned;
using u64 = unsigned long long;

constexpr u32 THREADS = 256, WARP = 32, ALL_LANES = ~0u;

[[noreturn]] inline void stop(const std::string& cause) {
  std::fprintf(stderr, "%s\n", cause.c_str());
  std::exit(1);
}

#define CUDA(call) \
  if (cudaError_t status = (call)) stop(std::string(#call ": ") + cudaGetErrorString(status))

__host__ __device__ constexpr u32 div_ceil(u32 a, u32 b) { return a / b + (a % b != 0); }

__device__ inline u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Device memory lasts until the process ends.
template <class T>
T* allocate(size_t len) {
  T* memory;
  CUDA(cudaMalloc(&memory, std::max<size_t>(len, 1) * sizeof(T)));
  return memory;
}

template <class T>
T* upload(const std::vector<T>& items) {
  T* memory = allocate<T>(items.size());
  CUDA(cudaMemcpy(memory, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

template <class T>
std::vector<T> download(const T* memory, size_t len) {
  std::vector<T> items(len);
  CUDA(cudaMemcpy(items.data(), memory, len * sizeof(T), cudaMemcpyDeviceToHost));
  return items;
}

template <class T>
void fill_bytes(T* memory, int byte, size_t len) {
  CUDA(cudaMemsetAsync(memory, byte, len * sizeof(T)));
}

// A host loop's round trip, through pinned memory.
template <class T>
T read_back(const T* memory) {
  static T* pinned = nullptr;
  if (!pinned) CUDA(cudaMallocHost(&pinned, sizeof(T)));
  CUDA(cudaMemcpy(pinned, memory, sizeof(T), cudaMemcpyDeviceToHost));
  return *pinned;
}

// What is wrong with a result. It is empty if nothing is, and needs no escaping in JSON.
using Problem = std::string;

template <class T>
Problem first_difference(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) return "the result has " + std::to_string(found.size()) + " items";
  auto at = std::mismatch(found.begin(), found.end(), expected.begin()).first;
  return at == found.end() ? "" : "item " + std::to_string(at - found.begin()) + " is wrong";
}

// One run of `PROGRAM INPUT VARIANT...`.
class Peer {
 public:
  Peer(int argc, char** argv) {
    if (argc < 3) stop("usage: PEER INPUT VARIANT...");
    variants.assign(argv + 2, argv + argc);
    if (!(input = std::fopen(argv[1], "rb"))) stop(std::string("cannot open ") + argv[1]);
  }

  // The input is a row of arrays, each after its size in bytes as a u64.
  template <class T>
  std::vector<T> array() {
    u64 bytes;
    if (std::fread(&bytes, sizeof bytes, 1, input) != 1 || bytes % sizeof(T)) stop("the input is broken");
    std::vector<T> items(bytes / sizeof(T));
    if (std::fread(items.data(), 1, bytes, input) != bytes) stop("the input is cut short");
    return items;
  }

  template <class T>
  T scalar() {
    return array<T>().at(0);
  }

  bool wants(const char* variant) const {
    return std::find(variants.begin(), variants.end(), variant) != variants.end();
  }

  // If the variant is wanted: poisons the result, warms up, times `run`, checks and prints.
  template <class Poison, class Run, class Check>
  void measure(const char* variant, Poison poison, Run run, Check check, u64 child_grids = 0,
               u64 work = 0) const {
    if (!wants(variant)) return;
    poison();
    double ms = median_ms(3, 15, [] {}, run);
    report(variant, check(), ms, child_grids, work);
  }

  // `prepare` comes before each run, off the clock. Slow work gets fewer repeats.
  template <class Prepare, class Run>
  static double median_ms(size_t least, size_t most, Prepare prepare, Run run) {
    constexpr float ENOUGH_MS = 300;
    cudaEvent_t start, end;
    CUDA(cudaEventCreate(&start));
    CUDA(cudaEventCreate(&end));
    auto once = [&] {
      prepare();
      CUDA(cudaDeviceSynchronize());
      CUDA(cudaEventRecord(start));
      run();
      CUDA(cudaEventRecord(end));
      CUDA(cudaDeviceSynchronize());
      CUDA(cudaGetLastError());
      float ms;
      CUDA(cudaEventElapsedTime(&ms, start, end));
      return ms;
    };
    once();
    std::vector<float> times;
    for (float total = 0; times.size() < least || (times.size() < most && total < ENOUGH_MS);) {
      times.push_back(once());
      total += times.back();
    }
    std::sort(times.begin(), times.end());
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2.0;
  }

  static void report(const char* variant, const Problem& problem, double ms, u64 child_grids, u64 work = 0) {
    if (!problem.empty()) return excuse(variant, "failed", problem);
    std::printf("{\"variant\":\"%s\",\"timed\":{\"median_ms\":%.6f,\"child_grids\":%llu,\"work\":%llu}}\n",
                variant, ms, child_grids, work);
    std::fflush(stdout);
  }

  // `outcome` is "failed" or "not_run".
  static void excuse(const char* variant, const char* outcome, const Problem& cause) {
    std::printf("{\"variant\":\"%s\",\"%s\":\"%s\"}\n", variant, outcome, cause.c_str());
    std::fflush(stdout);
  }

 private:
  std::vector<std::string> variants;
  std::FILE* input;
};
