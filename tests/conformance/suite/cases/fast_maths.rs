//! `math::fast` keeps the bounds that its docs state.

use conformance_kernels::fast_maths::*;
use dynpar::{Grid, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[case!(errors_are_within_bounds).unseeded(), case!(edges).unseeded()];

/// A GPU tries every `f32`.
fn errors_are_within_bounds(rig: &Rig) -> Result<()> {
    let mut shares = Vec::new();
    for &function in Function::ALL {
        let mut worst = rig.zeros::<u64>(1)?;
        rig.run::<sweep>(Grid::new(rig.size(1, 4096), 256), (function, rig.size(40_009, 1), &mut worst))?;
        let [share, x] = [worst.read(0)? >> 32, worst.read(0)?].map(|bits| f32::from_bits(bits as u32));
        note(format_args!("{function:?} takes {share} of its bound at {x:e}"));
        shares.push(share);
    }
    assert!(shares.iter().all(|&share| share > 0.0 && share <= 1.0));
    Ok(())
}

fn edges(rig: &Rig) -> Result<()> {
    let (mut out, subnormal, infinity) = (rig.zeros(1)?, f32::MIN_POSITIVE / 4.0, f32::INFINITY);
    for (function, x, expected) in [
        (Function::Sqrt, subnormal, 0.0),
        (Function::Rsqrt, subnormal, infinity),
        (Function::Recip, -subnormal, -infinity),
        (Function::Log, subnormal, -infinity),
        (Function::Exp2, -130.0, 0.0),
        (Function::Exp, 100.0, infinity),
        (Function::Log2, -1.0, f32::NAN),
        (Function::Sin, infinity, f32::NAN),
    ] {
        rig.run::<apply>(single(), (function, x, &mut out))?;
        let found = out.read(0)?;
        assert!(
            found == expected || found.is_nan() && expected.is_nan(),
            "{function:?} of {x:e} is {found:e}"
        );
    }
    Ok(())
}
