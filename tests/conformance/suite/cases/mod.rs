//! The cases, by area. The simplest come first, so that the first failure says the most.

macro_rules! areas {
    ($($area:ident)*) => {
        pub const AREAS: &[&[crate::harness::Case]] = &[$($area::CASES),*];
    };
}

mod arguments;
mod buckets;
mod buffers;
mod configuration;
mod cooperative;
mod fast_maths;
mod forks;
mod language;
mod launches;
mod limits;
mod linking;
mod loops;
mod numbers;
mod panics;
mod plain_data;
mod primitives;
mod races;
mod recursion;
mod reductions;
mod report;
mod runtime;
mod scans;
mod searches;
mod segments;
mod sharing;
mod steps;
mod strict;
mod trees;
mod worklists;

areas! {
    primitives numbers fast_maths language arguments plain_data launches configuration panics loops reductions
    searches sharing segments steps scans worklists buckets trees forks recursion report buffers races limits
    runtime cooperative linking strict
}
