//! Worklists with priorities, and worklists inside steps.

use dynpar_device::prelude::*;

use crate::bump;

/// Task `n` makes tasks `4n + 1` to `4n + 4`, and runs them next unless they are wanted in a later bucket.
/// `ran` gets 1 more than each one's bucket, and `clock` its place in the order. Task `early` waits from the start.
#[kernel]
pub fn tree(
    scope: Scope,
    lists: [Worklist<u32>; 2],
    wanted: Slice<u32>,
    early: u32,
    ran: SliceMut<u32>,
    clock: SliceMut<u32>,
) {
    let [now, later] = lists;
    if thread::first() {
        now.push(0);
        later.push(early);
    }
    now.run_buckets(
        scope,
        later,
        move |task| wanted.get(task),
        move |bucket, task| {
            ran.at(task).fetch_add(bucket.number() + 1, Ordering::Relaxed);
            clock.set(task, bump(clock, wanted.len()));
            (4 * task + 1..(4 * task + 5).min(early), move |child| {
                match wanted.get(child) <= bucket.number() {
                    true => bucket.level().push(child),
                    false => bucket.put_off(child),
                }
            })
        },
    );
}

/// Puts one task off for ever.
#[kernel]
pub fn procrastinate(scope: Scope, now: Worklist<u32>, later: Worklist<u32>) {
    now.push(0);
    now.run_buckets(scope, later, |_| 0, |bucket, task| (0..1, move |_| bucket.put_off(task)));
}

/// Each level of `outer` doubles its tasks up to `levels`, and runs `inner` over a copy of them. The second level
/// of that takes no step.
/// `counts` gets the tasks of both lists.
#[kernel]
pub fn nested_levels(
    scope: Scope,
    outer: Worklist<u32>,
    inner: Worklist<u32>,
    levels: u32,
    counts: SliceMut<u32>,
) {
    scope.steps(move |all| {
        all.once(move || outer.push(1));
        all.levels(outer, |tasks| {
            let level = tasks.level();
            all.for_each(0..tasks.len(), move |_, at| {
                inner.push(tasks.get(at));
                if level.index() + 1 < levels {
                    level.push(1);
                }
            });
            all.levels(inner, |copies| {
                if copies.level().index() > 0 {
                    return;
                }
                all.for_each(0..1, move |_, _| copies.level().push(0));
                let sum = all.reduce(0..copies.len(), move |at| copies.get(at), Sum);
                all.once(move || counts.set(1, counts.get(1) + sum));
            });
            all.for_each(0..tasks.len(), move |_, _| {
                bump(counts, 0);
                if level.index() + 1 < levels {
                    outer.push(1);
                }
            });
        });
    });
}

/// Pushes to the level before the one that is running.
#[kernel]
pub fn keep_a_level(scope: Scope, list: Worklist<u32>) {
    list.push(0);
    scope.steps(move |all| {
        let mut first = None;
        all.levels(list, |tasks| {
            let level = *first.get_or_insert(tasks.level());
            all.once(move || level.push(0));
        });
    });
}

#[kernel]
fn push_one(list: Worklist<u32>) {
    list.push(0);
}

/// A level's output does not fit, and a tail launch then finds the list in the middle of its run.
#[kernel]
pub fn overflow_in_a_level(scope: Scope, list: Worklist<u32>, out: SliceMut<u32>) {
    list.push(0);
    scope.steps(move |all| all.levels(list, |_| _ = all.filter(0..out.len() + 1, out, Some)));
    launch!(scope, push_one<<<1, 1, 0, Tail>>>(list));
}
