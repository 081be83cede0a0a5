//! One launch whose threads end early, and one that panics. `tests/abort.rs` builds it with `panic = "abort"`.

use dynpar_cpu::{Entry, Launch, Machine, thread};

fn leaves(_: *const u8) {
    if thread::thread_idx()[0].is_multiple_of(2) {
        thread::exit();
    }
    let stayed = thread::barrier(true, 0);
    if thread::thread_idx()[0] == 1 {
        println!("{stayed} threads stayed");
    }
}

fn fails(_: *const u8) {
    assert_ne!(thread::thread_idx()[0], 5, "an unlucky thread");
}

fn main() -> Result<(), dynpar_cpu::Fault> {
    let launches = [(leaves as Entry, "leaves"), (fails, "fails")].map(|(entry, name)| Launch {
        entry,
        blocks: [1; 3],
        threads: [64, 1, 1],
        shared_bytes: 0,
        params: Vec::new(),
        name,
    });
    // SAFETY: the entries read no parameters.
    unsafe { Machine::new().run(&launches) }
}
