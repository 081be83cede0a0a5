//! Load routes, architectures, foreign code and the program's own CUDA objects.

use conformance_linked::*;
use dynpar::cust::memory::{CopyDestination, DeviceBuffer};
use dynpar::cust::stream::{Stream, StreamFlags};
use dynpar::{Backend, Device, Error, Grid, LaunchError, Result, Route};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(cubin_route).unseeded(),
    case!(link_route).unseeded(),
    case!(kernel_below_its_min_arch_is_refused_by_name).unseeded(),
    case!(rust_parent_launches_foreign_child).only(Backend::Cuda),
    case!(host_launches_foreign_kernel).only(Backend::Cuda),
    case!(undefined_symbol_is_named).only(Backend::Cuda),
    case!(kernel_of_another_image_is_named).only(Backend::Cuda),
    case!(foreign_code_needs_a_gpu).only(Backend::Cpu),
    case!(adopts_a_context_stream_and_buffer).only(Backend::Cuda).alone(),
];

const FOREIGN_PTX: &str = include_str!("../../linked/child.ptx");

fn check_route(rig: &Rig, route: Route) -> Result<()> {
    let (module, mut hits) = (rig.load_with(&LINKED, route)?, rig.counters(3000)?);
    assert_eq!(module.route(), rig.size(None, Some(route)));
    let report = module.launch::<fan_out>(Grid::for_len(3000), (&mut hits,))?.wait()?;
    assert_each(&hits, |_| 1);
    assert_says(report, &["3000 of mark at depth 1"]);
    Ok(())
}

fn cubin_route(rig: &Rig) -> Result<()> {
    check_route(rig, Route::Cubin)
}

fn link_route(rig: &Rig) -> Result<()> {
    check_route(rig, Route::Link)
}

fn kernel_below_its_min_arch_is_refused_by_name(rig: &Rig) -> Result<()> {
    let (module, mut ran) = (rig.load(&LINKED)?, rig.counters(2)?);
    let fits = [80, 120].map(|least| module.architecture().is_none_or(|architecture| architecture >= least));
    let from_host =
        [module.launch::<from_80>(single(), (&mut ran,)), module.launch::<from_120>(single(), (&mut ran,))];
    for ((launch, fits), least) in from_host.into_iter().zip(fits).zip([80, 120]) {
        match launch {
            Err(error) if !fits => assert_says(error, &[&format!("`from_{least}` needs sm_{least}")]),
            launch => drop(launch?.wait()?),
        }
    }
    assert_eq!(ran.to_vec()?, fits.map(u32::from));

    ran.fill(0)?;
    match module.launch::<launch_both>(single(), (&mut ran,))?.wait() {
        result if fits[1] => drop(result?),
        result => {
            let failure = failed_launch(result);
            let first = if fits[0] { "from_120" } else { "from_80" };
            assert_eq!((&*failure.child, failure.cause), (first, LaunchError::Architecture));
        }
    }
    assert_eq!(ran.to_vec()?, fits.map(u32::from));
    Ok(())
}

fn rust_parent_launches_foreign_child(rig: &Rig) -> Result<()> {
    for route in [Route::Cubin, Route::Link] {
        let (mut data, mut refused) = (rig.counters(100)?, rig.counters(1)?);
        rig.load_with(&LINKED, route)?
            .launch::<foreign_parent>(single(), (&mut data, &mut refused))?
            .wait()?;
        assert_each(&data, |at| 2 * (1000 + 7 * at));
    }
    Ok(())
}

fn host_launches_foreign_kernel(rig: &Rig) -> Result<()> {
    // SAFETY: the PTX has no entry with a Rust kernel's symbol.
    let alone = unsafe { rig.link_ptx(&[FOREIGN_PTX], LINKED.archive_bytes()) }?;
    for module in [rig.load(&LINKED)?, alone] {
        let data = rig.counters(50)?;
        // SAFETY: these are its parameters, and each thread has an element.
        unsafe {
            module.launch_foreign("foreign_ramp", Grid::new(1, 50), &[&3_u16, &data.as_ptr(), &9_u32])
        }?;
        assert_each(&data, |at| 9 + 3 * at);
    }
    Ok(())
}

fn undefined_symbol_is_named(rig: &Rig) -> Result<()> {
    let ptx = FOREIGN_PTX
        .replace(".visible .entry", ".extern .func _Z7missingv();\n.visible .entry")
        .replace("    ret;", "    call _Z7missingv, ();\n    ret;");
    // SAFETY: the PTX has no entry with a Rust kernel's symbol.
    let error = unsafe { rig.link_ptx(&[&ptx], LINKED.archive_bytes()) }.unwrap_err();
    assert_says(error, &["could not link", "missing()"]);
    Ok(())
}

fn kernel_of_another_image_is_named(rig: &Rig) -> Result<()> {
    assert_says(rig.run::<mark>(single(), (&mut rig.counters(1)?, 0)).unwrap_err(), &["no kernel `mark`"]);
    assert_still_works(rig);
    Ok(())
}

fn foreign_code_needs_a_gpu(rig: &Rig) -> Result<()> {
    let (mut data, mut refused) = (rig.counters(4)?, rig.counters(1)?);
    rig.load(&LINKED)?.launch::<foreign_parent>(single(), (&mut data, &mut refused))?.wait()?;
    assert_eq!(refused.read(0)?, 1);
    // SAFETY: the PTX has no entry with a Rust kernel's symbol.
    let module = unsafe { rig.link_ptx(&[FOREIGN_PTX], LINKED.archive_bytes()) };
    assert!(matches!(module, Err(Error::NeedsGpu { .. })), "{module:?}");
    Ok(())
}

fn adopts_a_context_stream_and_buffer(_: &Rig) -> Result<()> {
    let context = dynpar::cust::quick_init().expect("cust opens the GPU");
    let own_stream = Stream::new(StreamFlags::NON_BLOCKING, None).expect("cust makes a stream");
    let own_buffer = DeviceBuffer::from_slice(&[10_u32; 3000]).expect("cust makes a buffer");
    let gpu = Device::adopt(&context)?;
    assert_eq!(Device::adopt_current()?.info()?, gpu.info()?);
    // SAFETY: both outlive what is made of them, and cust waits for the stream before it reads.
    let (stream, mut hits) = unsafe {
        (gpu.adopt_stream(&own_stream)?, gpu.register::<u32>(own_buffer.as_device_ptr().as_raw(), 3000)?)
    };
    let module = gpu.load(&LINKED)?;
    module.launcher().stream(&stream).launch::<fan_out>(Grid::for_len(3000), (&mut hits,))?;
    own_stream.synchronize().expect("the stream ends well");
    let mut found = [0; 3000];
    own_buffer.copy_to(&mut found[..]).expect("cust reads its buffer");
    assert_eq!(found, [11; 3000]);
    gpu.synchronize()
}
