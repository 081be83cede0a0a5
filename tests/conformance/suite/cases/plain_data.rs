//! Any `Pod`, and an enum without fields, can be an argument.

use conformance_kernels::plain_data::*;
use dynpar::{Error, Plain, Pod, Result, Zeroable};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(from_the_host).unseeded(),
    case!(from_the_device),
    case!(a_view_beside_it_is_still_checked).unseeded(),
    case!(the_host_crates_derives_work).unseeded(),
];

const CHARGE: f16 = f16::from_f32_const(1.5);
const COLOUR: Vec4 = Vec4::new(0.25, 0.5, 0.75, 1.0);
const PLACE: Vec3 = Vec3::new(1.0, -2.0, 4.0);

fn particle(place: Vec3, charge: f16) -> Particle {
    Particle { place, charges: [charge, -charge], colour: COLOUR }
}

fn from_the_host(rig: &Rig) -> Result<()> {
    let mut out = rig.zeros(3)?;
    for (at, direction) in [(0, Direction::Back), (1, Direction::Forth)] {
        let target = Target { direction, colour: COLOUR, out: out.as_slice_mut() };
        rig.run::<place>(single(), (Plain(CHARGE), Plain(PLACE), Plain(Wrapped(at)), target))?;
    }
    rig.run::<store<Particle>>(single(), (Plain(particle(PLACE, CHARGE)), 2, &mut out))?;
    assert_eq!(out.to_vec()?, [-3.0, 2.0, 1.0].map(|factor| particle(PLACE * factor, CHARGE)));
    Ok(())
}

fn from_the_device(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let (mut out, given) = (rig.zeros(3)?, particle(PLACE, CHARGE));
        rig.run::<relay>(single(), (Plain(given), Direction::Back, &mut out))?;
        assert_eq!(out.to_vec()?, [particle(PLACE * -3.0, CHARGE), particle(Vec3::X * -3.0, -CHARGE), given]);
    }
    Ok(())
}

fn a_view_beside_it_is_still_checked(rig: &Rig) -> Result<()> {
    let target = Target { direction: Direction::zeroed(), colour: COLOUR, out: rig.zeros(1)?.as_slice_mut() };
    let result = rig.run::<place>(single(), (Plain(CHARGE), Plain(PLACE), Plain(Wrapped(0)), target));
    assert!(matches!(result, Err(Error::StaleView { .. })), "{result:?}");
    Ok(())
}

fn the_host_crates_derives_work(rig: &Rig) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[bytemuck(crate = "dynpar::bytemuck")]
    #[repr(C)]
    struct Pair(u32, f32);

    assert_eq!(rig.upload(&[Pair(1, 2.0), Pair::zeroed()])?.to_vec()?, [Pair(1, 2.0), Pair(0, 0.0)]);
    Ok(())
}
