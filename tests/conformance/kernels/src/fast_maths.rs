//! The fast functions against the exact ones, in `f64`.

use core::f64::consts::LN_2;

use dynpar_device::math::fast;
use dynpar_device::prelude::*;

crate::choice! {
    Function { Sin, Cos, Exp2, Exp, Log2, Log, Recip, Sqrt, Rsqrt }
}

fn evaluate(function: Function, x: f32) -> f32 {
    match function {
        Function::Sin => fast::sin(x),
        Function::Cos => fast::cos(x),
        Function::Exp2 => fast::exp2(x),
        Function::Exp => fast::exp(x),
        Function::Log2 => fast::log2(x),
        Function::Log => fast::log(x),
        Function::Recip => fast::recip(x),
        Function::Sqrt => fast::sqrt(x),
        Function::Rsqrt => fast::rsqrt(x),
    }
}

/// The true value and the error that the docs allow, where they promise one.
fn promise(function: Function, x: f64) -> Option<(f64, f64)> {
    const UNIT: f64 = 1.0 / (1 << 22) as f64;
    const HUGE: f64 = (1_u128 << 125) as f64;
    let wave = |exact| (exact, (2.0 + x.abs()) * UNIT);
    let logarithm = |exact: f64| (exact, (1.0 + exact.abs()) * UNIT);
    let relative = |exact: f64, units: f64| (exact, exact.abs() * units * UNIT);
    let is_positive = x > 0.0 && (x as f32).is_normal();
    Some(match function {
        Function::Sin if x.abs() <= 1e6 => wave(math::sin(x)),
        Function::Cos if x.abs() <= 1e6 => wave(math::cos(x)),
        Function::Exp2 if (-125.0..=127.0).contains(&x) => relative(math::exp(x * LN_2), 1.0),
        Function::Exp if x.abs() <= 87.0 => relative(math::exp(x), 1.0 + x.abs() / 2.0),
        Function::Log2 if is_positive => logarithm(math::log(x) / LN_2),
        Function::Log if is_positive => logarithm(math::log(x)),
        Function::Recip if (1.0 / HUGE..=HUGE).contains(&x.abs()) => relative(1.0 / x, 1.0),
        Function::Sqrt if is_positive => relative(math::sqrt(x), 1.0),
        Function::Rsqrt if is_positive => relative(1.0 / math::sqrt(x), 1.0),
        _ => return None,
    })
}

/// Tries every `stride`th `f32`. `worst` gets the bits of the largest error over its bound, and below them the argument's.
#[kernel]
pub fn sweep(function: Function, stride: u64, worst: SliceMut<u64>) {
    let threads = u64::from(thread::grid_dim_x() * thread::block_dim_x());
    let patterns = (u64::from(thread::index_1d()) * stride..1 << 32).step_by((threads * stride) as usize);
    let errors = patterns.filter_map(|bits| {
        let x = f32::from_bits(bits as u32);
        let (exact, bound) = promise(function, x.into())?;
        let share = ((f64::from(evaluate(function, x)) - exact) / bound).abs() as f32;
        Some(u64::from(share.to_bits()) << 32 | bits)
    });
    worst.at(0).fetch_max(errors.max().unwrap_or(0), Ordering::Relaxed);
}

#[kernel]
pub fn apply(function: Function, x: f32, out: SliceMut<f32>) {
    out.set(0, evaluate(function, x));
}
