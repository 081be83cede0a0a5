//! Checks a linked cubin, because nvlink can succeed and leave kernels out.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use crate::ptx::Kernel;

/// The kernels that the host could not find in `cubin`.
pub fn missing_kernels<'a>(cubin: &[u8], kernels: &'a [Kernel]) -> Vec<&'a Kernel> {
    let file = ElfFile64::<Endianness>::parse(cubin).ok();
    let symbols = file.iter().flat_map(|file| file.symbols());
    let with_code = symbols.filter(|symbol| !symbol.is_undefined() && symbol.size() > 0);
    let defined: Vec<_> = with_code.filter_map(|symbol| symbol.name().ok()).collect();
    kernels.iter().filter(|kernel| kernel.is_visible && !defined.contains(&kernel.symbol.as_str())).collect()
}
