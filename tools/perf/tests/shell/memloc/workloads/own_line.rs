// SPDX-License-Identifier: GPL-2.0
// All of its time is in library code that is inlined at one line.
use std::sync::atomic::{AtomicU64, Ordering};

pub static COUNTER: AtomicU64 = AtomicU64::new(0);

fn main() {
    for i in 0..10_000_000 {
        COUNTER.fetch_add(i, Ordering::SeqCst); // the line
    }
}
