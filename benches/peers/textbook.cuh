// The pending-launch pool of the textbook variants.
//
// A launch past the pool's limit hangs the GPU. So the host sizes the pool beforehand, and each launch
// takes a ticket: a count that was too low then fails the run.
#pragma once

#include "peer.cuh"

// An item with more elements than this gets a child grid.
constexpr u32 CHILD_THRESHOLD = 32;

struct Ledger {
  u32 pending, allowed, launched, lost;
};

__device__ Ledger ledger;

// Calls `launch` with a ticket below `ledger.allowed`, if one is left.
template <class Launch>
__device__ void with_ticket(Launch launch) {
  u32 ticket = atomicAdd(&ledger.pending, 1);
  bool is_admitted = ticket < ledger.allowed;
  if (is_admitted) launch(ticket);
  atomicAdd(is_admitted && cudaGetLastError() == cudaSuccess ? &ledger.launched : &ledger.lost, 1);
}

inline Ledger* ledger_address() {
  static void* address = nullptr;
  if (!address) CUDA(cudaGetSymbolAddress(&address, ledger));
  return static_cast<Ledger*>(address);
}

// For a host loop, once it has waited for the round before: that round's slots are free again.
inline void return_tickets() { fill_bytes(&ledger_address()->pending, 0, 1); }

inline u32 count_long_ranges(const std::vector<u32>& offsets) {
  u32 count = 0;
  for (size_t at = 1; at < offsets.size(); at++) count += offsets[at] - offsets[at - 1] > CHILD_THRESHOLD;
  return count;
}

inline Problem size_pool(u32 launches) {
  constexpr size_t HEADROOM = 2048, SLOT_BYTES = 9 << 10;
  size_t slots = launches + HEADROOM, granted = 0, free_bytes, total_bytes;
  Problem pool = "a pool of " + std::to_string(slots) + " pending launches";
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (slots * SLOT_BYTES > free_bytes / 10 * 8) {
    return pool + " takes " + std::to_string(slots * SLOT_BYTES >> 20) + " MiB, and " +
           std::to_string(free_bytes >> 20) + " MiB are free";
  }
  if (cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, slots) == cudaSuccess) {
    CUDA(cudaDeviceGetLimit(&granted, cudaLimitDevRuntimePendingLaunchCount));
  }
  return granted >= slots ? "" : "the driver refuses " + pool;
}

// Like Peer::measure, with room for `launches` at once. It comes last, since a large pool slows every launch.
template <class Poison, class Run, class Check>
void measure_textbook(const Peer& peer, u32 launches, Poison poison, Run run, Check check) {
  const char* variant = "textbook";
  if (!peer.wants(variant)) return;
  if (Problem refusal = size_pool(launches); !refusal.empty())
    return Peer::excuse(variant, "not_run", refusal);
  poison();
  Ledger fresh{0, launches, 0, 0}, last{};
  u32 lost = 0;
  auto renew = [&] {
    last = read_back(ledger_address());
    lost += last.lost;
    CUDA(cudaMemcpyToSymbol(ledger, &fresh, sizeof fresh));
  };
  double ms = Peer::median_ms(1, 3, renew, run);
  renew();
  Peer::report(variant, lost ? std::to_string(lost) + " launches were lost" : check(), ms, last.launched);
}
