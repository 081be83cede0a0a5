// fib(n) in one grid, with a task for every call and a join for every fork. Input: n and the right value.
//
// Each warp works depth first on a stack of its own, with a task in each lane. A call that forks pushes one
// child and leaves the other in its lane. Nobody waits for a child: both add their values to a join, and the
// second carries the sum on. A warp with no work asks through its mailbox, and a warp with plenty answers.
#include <cuda/atomic>

#include "peer.cuh"

// What each warp has room for.
constexpr u32 TASKS = 2048, JOINS = 4096;
// A round is the steps between two looks for askers. Each step moves a stack by at most a warp's width.
constexpr u32 STEPS = 4, ROUND = STEPS * WARP, PLENTY = 2 * WARP;
constexpr long long DEADLINE_CYCLES = 1ll << 33;

// A task is `link << N_BITS | n`. Its link is the index of the join that gets its value, or ROOT.
constexpr u32 N_BITS = 6, MAX_N = 47, ROOT = ~0u >> N_BITS;
// A join has the first child's value in its high half, and this flag and the parent's link in its low half.
constexpr u32 HAS_VALUE = 1u << 31;
// A mailbox holds zero, the last task that it was given, or one of these.
constexpr u32 ASKING = ~0u, STOP = ~1u;

enum Failure : u32 { NONE, OUT_OF_STACK, OUT_OF_JOINS, PAST_DEADLINE };
const char* const PROBLEMS[] = {"", "it ran out of stack", "it ran out of joins", "a warp waited too long"};

using Atomic = cuda::atomic_ref<u32, cuda::thread_scope_device>;

struct Fib {
  u32 n, mailbox_rows;  // A row has a mailbox for each lane, so that a warp reads it with one load.
  u32 *stacks, *free_lists, *mailboxes, *is_root_taken, *value, *failure;
  u64* joins;

  // Tells every warp, started or not, to leave when it next has no work. The whole warp must call it.
  __device__ void stop_all(Failure cause) const {
    if (cause) atomicMax(failure, cause);
    for (u32 at = threadIdx.x % WARP; at < mailbox_rows * WARP; at += WARP) {
      Atomic(mailboxes[at]).store(STOP, cuda::memory_order_relaxed);
    }
  }

  // Returns a task, STOP, or ASKING if the deadline passes. One lane calls it.
  __device__ u32 ask(u32 warp) const {
    Atomic mailbox(mailboxes[warp]);
    if (mailbox.exchange(ASKING, cuda::memory_order_relaxed) == STOP) return STOP;
    long long start = clock64();
    u32 mail;
    while ((mail = mailbox.load(cuda::memory_order_relaxed)) == ASKING) {
      if (clock64() - start > DEADLINE_CYCLES) return ASKING;
      __nanosleep(256);
    }
    return mail == STOP ? STOP : mailbox.load(cuda::memory_order_acquire);
  }
};

// Of the lanes that vote yes: how many are below this one, and how many there are.
struct Vote {
  u32 rank, count;
};

// It is also a barrier, so each lane then sees what the others did to the stack, free list and joins.
__device__ inline Vote vote(bool yes) {
  __syncwarp();
  u32 lanes = __ballot_sync(ALL_LANES, yes), below = (1u << threadIdx.x % WARP) - 1;
  return {u32(__popc(lanes & below)), u32(__popc(lanes))};
}

// Offers the oldest tasks to the askers of one row, one each, and says how many left the stack.
__device__ inline u32 give(u32* row, u32* stack, u32 bottom) {
  Atomic mailbox(row[threadIdx.x % WARP]);
  bool asks = mailbox.load(cuda::memory_order_relaxed) == ASKING;
  Vote askers = vote(asks);
  if (!askers.count) return 0;
  u32 task = asks ? stack[(bottom + askers.rank) % TASKS] : 0, asking = ASKING;
  // The release publishes the joins above the task. If another warp answers first, the task goes back.
  bool is_late = asks && !mailbox.compare_exchange_strong(asking, task, cuda::memory_order_release);
  Vote late = vote(is_late);
  u32 given = askers.count - late.count;
  if (is_late) stack[(bottom + given + late.rank) % TASKS] = task;
  return given;
}

__global__ __launch_bounds__(THREADS, 8) void stacks(Fib f) {
  const u32 warp = thread_index() / WARP, lane = threadIdx.x % WARP, first_join = warp * JOINS;
  u32* stack = f.stacks + warp * TASKS;
  // These are the same in every lane. The stack is a ring, because tasks leave it at both ends.
  u32 bottom = 0, top = 0, free_joins = 0, used_joins = 0, random = warp;
  // A lane forks if n is at least 2, has a value for its link if n is 0 or 1, and is otherwise idle.
  constexpr int IDLE = -1;
  int n = IDLE;
  u32 value = 0, link = 0;
  bool has_result = false;

  // CUDA does not promise which blocks run first, so the root goes to whichever does.
  if (vote(threadIdx.x == 0 && !atomicExch(f.is_root_taken, 1)).count) {
    if (lane == 0) stack[0] = ROOT << N_BITS | f.n;
    top = 1;
  }
  for (;;) {
    if (top - bottom >= PLENTY) {
      random = random * 1664525 + 1013904223;
      bottom += give(f.mailboxes + __umulhi(random, f.mailbox_rows) * WARP, stack, bottom);
    } else if (top == bottom && !vote(n != IDLE).count) {
      if (vote(has_result).count) return f.stop_all(NONE);
      u32 mail = __shfl_sync(ALL_LANES, lane == 0 ? f.ask(warp) : 0, 0);
      if (mail == STOP) return;
      if (mail == ASKING) return f.stop_all(PAST_DEADLINE);
      if (lane == 0) stack[0] = mail;
      bottom = 0, top = 1;
    }

    // Makes sure of room for a whole round, so that the steps need no checks.
    if (top - bottom > TASKS - ROUND) return f.stop_all(OUT_OF_STACK);
    for (; free_joins < ROUND; free_joins += WARP, used_joins += WARP) {
      if (used_joins == JOINS) return f.stop_all(OUT_OF_JOINS);
      f.free_lists[first_join + free_joins + lane] = first_join + used_joins + lane;
    }
    // A join goes to the warp that ends it, so a list can fill with those of others. The excess is dropped.
    free_joins = min(free_joins, JOINS - ROUND);

#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
      Vote idle = vote(n == IDLE);
      if (n == IDLE && idle.rank < top - bottom) {
        u32 task = stack[(top - 1 - idle.rank) % TASKS];
        value = n = task % (1 << N_BITS), link = task >> N_BITS;
      }
      top -= min(idle.count, top - bottom);

      Vote forks = vote(n >= 2);
      free_joins -= forks.count;
      if (n >= 2) {
        u32 join = f.free_lists[first_join + free_joins + forks.rank];
        f.joins[join] = link;
        stack[(top + forks.rank) % TASKS] = join << N_BITS | (n - 1);
        value = n -= 2, link = join;
      }
      top += forks.count;

      u64 before = 0;
      if (n == 0 || n == 1) {
        n = IDLE;
        if (link == ROOT) {
          *f.value = value, has_result = true;
        } else {
          before = atomicAdd(f.joins + link, u64(value) << 32 | HAS_VALUE);
        }
      }
      bool is_second = before & HAS_VALUE;
      Vote seconds = vote(is_second);
      if (is_second) {
        f.free_lists[first_join + free_joins + seconds.rank] = link;
        n = 0, value += before >> 32, link = u32(before) & ~HAS_VALUE;
      }
      free_joins += seconds.count;
    }
  }
}

int main(int argc, char** argv) {
  Peer peer(argc, argv);
  u32 n = peer.scalar<u32>(), expected = peer.scalar<u32>();
  if (n > MAX_N) stop("fib(n) does not fit in 32 bits");

  int multiprocessors, blocks_each;
  CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, stacks, THREADS, 0));
  u32 most_blocks = multiprocessors * blocks_each, most_warps = most_blocks * (THREADS / WARP);
  if (most_warps > ROOT / JOINS) stop("a link is too short for this many warps");

  Fib f{n};
  f.stacks = allocate<u32>(most_warps * TASKS);
  f.free_lists = allocate<u32>(most_warps * JOINS);
  f.joins = allocate<u64>(most_warps * JOINS);
  f.mailboxes = allocate<u32>(most_warps + WARP);
  f.value = allocate<u32>(1);
  f.failure = allocate<u32>(1);

  // A run does not clear the failure, so the check sees one from any repeat.
  auto poison = [&] { fill_bytes(f.value, 0xff, 1), fill_bytes(f.failure, NONE, 1); };
  auto check = [&]() -> Problem {
    if (u32 failure = read_back(f.failure)) return PROBLEMS[failure];
    u32 found = read_back(f.value);
    return found == expected ? "" : "it found " + std::to_string(found);
  };
  auto measure = [&](const char* variant, u32 blocks) {
    f.mailbox_rows = div_ceil(blocks * (THREADS / WARP), WARP);
    f.is_root_taken = f.mailboxes + f.mailbox_rows * WARP;  // One fill resets it with the mailboxes.
    auto run = [&] {
      fill_bytes(f.mailboxes, 0, f.mailbox_rows * WARP + 1);
      stacks<<<blocks, THREADS>>>(f);
    };
    peer.measure(variant, poison, run, check);
  };
  measure("stacks", most_blocks);
  measure("stacks-half", div_ceil(most_blocks, 2));
}
