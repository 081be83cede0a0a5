// The exclusive prefix sums of u32 values, into a second array. Input: the values, and the right sums.
#include <cub/device/device_scan.cuh>

#include "peer.cuh"

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  const u32* values = upload(peer.array<u32>());
  auto expected = peer.array<u32>();
  u32 len = expected.size();
  u32* sums = allocate<u32>(len);

  size_t bytes;
  CUDA(cub::DeviceScan::ExclusiveSum(nullptr, bytes, values, sums, len));
  char* scratch = allocate<char>(bytes);
  peer.measure(
      "cub", [&] { fill_bytes(sums, 0xff, len); },
      [&] { CUDA(cub::DeviceScan::ExclusiveSum(scratch, bytes, values, sums, len)); },
      [&] { return first_difference(download(sums, len), expected); });
}
