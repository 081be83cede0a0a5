//! Recursions of every shape, and some that break the rules.

use alloc::boxed::Box;
use core::future::poll_fn;
use core::pin::pin;
use core::task::Poll;

use dynpar_device::prelude::*;

#[inline(always)]
pub fn mix(a: u32, b: u32) -> u32 {
    let mixed = (a ^ b.rotate_left(13)).wrapping_add(0x7f4a_7c15).wrapping_mul(0x9e37_79b1);
    mixed ^ mixed >> 15
}

/// What a task of a random tree does next: its value so far, and how many tasks it may still make.
#[derive(Clone, Copy)]
pub struct Walk {
    pub value: u32,
    pub budget: u32,
}

pub enum Fork {
    Join([u32; 2], [u32; 2]),
    /// How many children, and the budget of each.
    Many(u32, u32),
}

impl Walk {
    #[inline(always)]
    pub fn next_fork(&mut self) -> Option<Fork> {
        let draw = mix(self.value, self.budget);
        let spent = [self.budget, self.budget, self.budget / 2, self.budget / 8][draw as usize % 4].max(2);
        self.budget = self.budget.checked_sub(spent)?;
        Some(if draw & 4 == 0 {
            // Often one side gets all, which makes the tree deep.
            let first = if draw & 8 == 0 { 0 } else { (draw >> 8) % (spent - 1) };
            Fork::Join([draw, first], [!draw, spent - 2 - first])
        } else {
            let count = ((draw >> 8) % if draw & 0x38 == 0 { 700 } else { 8 }).min(spent);
            Fork::Many(count, (spent - count) / count.max(1))
        })
    }
}

/// Each thread walks a tree of its own. A task panics if its seed has none of the bits of `fatal`, unless that is 0.
#[kernel]
pub fn random_trees(scope: Scope, seed: u32, budget: u32, fatal: u32, values: SliceMut<u32>) {
    let own = thread::index_1d();
    let body = async move |tasks: Tasks<[u32; 2], u32>, [value, budget]: [u32; 2]| {
        crate::panic_unless(fatal == 0 || value & fatal != 0);
        let mut walk = Walk { value, budget };
        while let Some(fork) = walk.next_fork() {
            // The iterator points into the task itself.
            let seed = &walk.value;
            walk.value = match fork {
                Fork::Join(first, second) => {
                    let (a, b) = tasks.join(first, second).await;
                    mix(a, b)
                }
                Fork::Many(count, each) => {
                    tasks.reduce((0..count).map(|nth| [mix(*seed, nth), each]), Sum).await
                }
            };
        }
        mix(walk.value, value)
    };
    if own < values.len() {
        let add = move |value| _ = values.at(own).fetch_add(value, Ordering::Relaxed);
        scope.recurse([mix(seed, own), budget], body, add);
    }
}

/// A chain of `depth` tasks, each with `width` leaves beside it.
#[kernel]
pub fn comb(scope: Scope, depth: u32, width: u32, count: SliceMut<u32>) {
    let body = async move |tasks: Tasks<u32, u32>, left: u32| {
        let children =
            (0..if left > 0 { width + 1 } else { 0 }).map(move |nth| if nth == 0 { left - 1 } else { 0 });
        1 + tasks.reduce(children, Sum).await
    };
    scope.recurse(depth, body, move |tasks| count.set(0, tasks));
}

/// The value of a task whose first word is `depth`, given its children's: two by `join`, then five by `reduce`.
#[inline(always)]
pub fn bulky_value<const N: usize>(task: [u32; N], [a, b, sum]: [[u32; N]; 3]) -> [u32; N] {
    core::array::from_fn(|at| mix(mix(task[at], a[at]), mix(b[at], sum[at])))
}

#[inline(always)]
pub fn bulky_child<const N: usize>(task: [u32; N], nth: u32) -> [u32; N] {
    core::array::from_fn(|at| if at == 0 { task[0] - 1 } else { mix(task[at], nth + at as u32) })
}

#[inline(always)]
fn bulky<const N: usize>(scope: Scope, depth: u32, out: SliceMut<u32>) {
    let body = async |tasks: Tasks<[u32; N], [u32; N]>, task: [u32; N]| {
        if task[0] == 0 {
            return task;
        }
        let (a, b) = tasks.join(bulky_child(task, 0), bulky_child(task, 1)).await;
        let sum = tasks.reduce((2..7).map(move |nth| bulky_child(task, nth)), Sum).await;
        bulky_value(task, [a, b, sum])
    };
    scope.recurse([depth; N], body, move |value| (0..).zip(value).for_each(|(at, word)| out.set(at, word)));
}

/// A tree whose tasks and values have as many words as `out`: 5 or 40.
#[kernel]
pub fn bulky_tree(scope: Scope, depth: u32, out: SliceMut<u32>) {
    if out.len() == 5 { bulky::<5>(scope, depth, out) } else { bulky::<40>(scope, depth, out) }
}

/// Counts leaves in three recursions, whose tasks each keep a variable's address across an `await` in another way.
#[kernel]
pub fn pinned(scope: Scope, depth: u32, out: SliceMut<u32>) {
    let by_reference = async |tasks: Tasks<u32, u32>, left: u32| {
        let mut sums = [0; 2];
        let own = &mut sums[left as usize % 2];
        *own = if left == 0 { 1 } else { tasks.reduce([left - 1; 2], Sum).await };
        sums[0] + sums[1]
    };
    let by_number = async |tasks: Tasks<u32, u32>, left: u32| {
        let address = (&raw const left).addr() as u32;
        let (a, b) = if left == 0 { (1, 0) } else { tasks.join(left - 1, left - 1).await };
        a + b + (address ^ (&raw const left).addr() as u32)
    };
    let by_iterator = async |tasks: Tasks<u32, u32>, left: u32| {
        let children = [left.wrapping_sub(1); 5];
        if left == 0 { 1 } else { tasks.reduce(children[..3].iter().copied(), Sum).await }
    };
    scope.recurse(depth, by_reference, move |leaves| out.set(0, leaves));
    scope.recurse(depth, by_number, move |leaves| out.set(1, leaves));
    scope.recurse(depth, by_iterator, move |leaves| out.set(2, leaves));
}

/// Each of the tasks has `width` children, without end.
#[kernel]
pub fn endless(scope: Scope, width: u32) {
    scope.recurse(0, async move |tasks: Tasks<u32, u32>, _| tasks.reduce(0..width, Sum).await, |_| {});
}

/// Each thread halves a range of `1 << bits` numbers. An even one stops at a multiple of 1000, and an odd one counts.
#[kernel]
pub fn search(scope: Scope, bits: u32, odd_bits: u32, found: SliceMut<u32>) {
    let own = thread::index_1d();
    let body = async move |tasks: Tasks<[u32; 2], u32>, [first, len]: [u32; 2]| {
        if len == 1 {
            return if own.is_multiple_of(2) && first % 1000 == 0 { tasks.stop(first).await } else { 1 };
        }
        let (a, b) = tasks.join([first, len / 2], [first + len / 2, len / 2]).await;
        assert!(a + b == len, "a task went on with a value that no child gave");
        a + b
    };
    scope.recurse([1, 1 << if own.is_multiple_of(2) { bits } else { odd_bits }], body, move |value| {
        found.set(own, value)
    });
}

/// Counts, in `live[0]`, the tasks that hold one.
struct Guard(SliceMut<u32>, Box<u32>);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.at(0).fetch_add(self.1.wrapping_neg(), Ordering::Relaxed);
    }
}

/// Stops deep in a tree whose tasks own memory. `live[1]` gets the root's value.
#[kernel]
pub fn guarded(scope: Scope, live: SliceMut<u32>) {
    let body = async move |tasks: Tasks<u32, u32>, node: u32| {
        live.at(0).fetch_add(node, Ordering::Relaxed);
        let _guard = Guard(live, Box::new(node));
        match node {
            700 => tasks.stop(node).await,
            512.. => 0,
            _ => tasks.join(2 * node, 2 * node + 1).await.0,
        }
    };
    scope.recurse(1, body, move |value| live.set(1, value));
}

/// Sets each element to its index by recursion, then in a tail launch checks and clears them, `rounds` times.
#[kernel]
pub fn rounds_of_fills(
    scope: Scope,
    rounds: u32,
    is_filled: bool,
    data: SliceMut<u32>,
    wrong: SliceMut<u32>,
) {
    for at in (0..data.len()).filter(|_| is_filled) {
        wrong.set(0, wrong.get(0) + u32::from(data.get(at) != at));
        data.set(at, u32::MAX);
    }
    if rounds > 0 {
        let body = async move |tasks: Tasks<[u32; 2], ()>, [first, end]: [u32; 2]| {
            if end - first == 1 {
                return data.set(first, first);
            }
            tasks.join([first, first.midpoint(end)], [first.midpoint(end), end]).await;
            // A parent sees what its children wrote.
            assert!(data.get(first) == first && data.get(end - 1) == end - 1);
        };
        launch!(scope, rounds_of_fills<<<1, 1, 0, Tail>>>(rounds - 1, true, data, wrong));
        scope.recurse([0, data.len()], body, |()| {});
    }
}

/// A loop that finds no room, and then a recursion from each of its indices.
#[kernel]
pub fn inside_a_loop(scope: Scope, sums: SliceMut<u32>) {
    scope.for_each_nested(0..sums.len(), move |scope, at| {
        let body =
            async |tasks: Tasks<u32, u32>, n: u32| if n == 0 { 1 } else { tasks.reduce(0..n, Sum).await };
        scope.recurse(at % 6, body, move |sum| sums.set(at, sum));
    });
}

#[kernel]
pub fn misuse(scope: Scope, how: u32) {
    let body = async move |tasks: Tasks<u32, u32>, is_root: u32| {
        let (mut first, mut second) = (pin!(tasks.join(0, 0)), pin!(tasks.join(0, 0)));
        let poll = |context: &mut core::task::Context| match (is_root, how) {
            (0, _) => Poll::Ready(0),
            (_, 0) => Poll::Pending,
            (_, 1) => Poll::Ready(first.as_mut().poll(context).is_ready().into()),
            _ => {
                _ = first.as_mut().poll(context);
                second.as_mut().poll(context).map(|_| 0)
            }
        };
        poll_fn(poll).await
    };
    scope.recurse(1, body, |_| {});
}
