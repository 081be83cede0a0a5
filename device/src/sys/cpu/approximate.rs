//! Stands in for a GPU's special function unit. It is more exact, but treats subnormal numbers alike.

fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0.0_f32.copysign(x) } else { x }
}

macro_rules! instructions {
    ($($name:ident = $exact:expr;)*) => {$(
        pub fn $name(x: f32) -> f32 {
            flushed($exact(flushed(x)))
        }
    )*};
}
instructions! {
    sin = f32::sin;
    cos = f32::cos;
    exp2 = f32::exp2;
    log2 = f32::log2;
    recip = f32::recip;
    sqrt = f32::sqrt;
    rsqrt = |x: f32| f64::from(x).sqrt().recip() as f32;
}
