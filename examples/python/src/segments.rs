//! Chooses and launches the kernels for segments.

use dynpar::{Grid, HostKernel, Pod, Result, Slice, SliceMut};
use dynpar_device::{ReproducibleSum, Sum};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use sparse_kernels::cells::{Bf16x8, F16x8, F32x4, F64x2, bf16, f16};
use sparse_kernels::integers::{Integers, Width};
use sparse_kernels::reductions::{Greatest, Product};
use sparse_kernels::segments::{
    Ending, Segments, Table, Task, Twist, check_index, narrow, spread, spread_columns, wide,
};

use crate::call::{Array, Call, Place, run};

/// The elements that each thread of `check_index` looks at.
const CHECKS_PER_THREAD: u32 = 8;

/// The type of an array's elements.
#[pyclass(frozen, from_py_object, rename_all = "lowercase")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dtype {
    Float64,
    Float32,
    Float16,
    Bfloat16,
    Int64,
    Int32,
}

/// How a segment's rows are combined.
#[pyclass(frozen, from_py_object, rename_all = "lowercase")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Sum,
    Mean,
    Max,
    Min,
    Prod,
}

/// A contiguous array, as rows of numbers.
#[derive(Clone, Copy, FromPyObject)]
pub struct Matrix {
    address: u64,
    rows: u32,
    columns: u32,
    dtype: Dtype,
}

impl Matrix {
    fn row_bytes(self) -> u64 {
        let bytes = match self.dtype {
            Dtype::Float64 | Dtype::Int64 => 8,
            Dtype::Float32 | Dtype::Int32 => 4,
            Dtype::Float16 | Dtype::Bfloat16 => 2,
        };
        bytes * u64::from(self.columns)
    }

    /// The widest cell that its rows can be read as.
    fn cell_bytes(self) -> u64 {
        1 << (self.address | self.row_bytes() | 16).trailing_zeros()
    }

    fn columns_of<C>(self) -> u32 {
        (self.row_bytes() / size_of::<C>() as u64) as u32
    }

    fn array_of<C>(self) -> Array {
        (self.address, self.rows as usize * self.columns_of::<C>() as usize)
    }

    /// # Safety
    ///
    /// As for [`Call::read`].
    unsafe fn integers(self, call: &mut Call) -> Result<Integers> {
        let width = if self.dtype == Dtype::Int64 { Width::Int64 } else { Width::Int32 };
        // SAFETY: the caller's promise.
        Ok(Integers { words: unsafe { call.read(self.array_of::<u32>()) }?, width })
    }
}

/// The arguments of one reduction.
#[derive(Clone, Copy, FromPyObject)]
pub struct Request {
    data: Matrix,
    offsets: Matrix,
    /// The index, whose name a tuple has taken.
    gather: Option<Matrix>,
    out: Matrix,
    mode: Mode,
    initial: Option<f64>,
    /// Whether the last segment must end at the last row.
    covers: bool,
    deterministic: bool,
    wait: bool,
}

impl Request {
    fn ending(self) -> Ending {
        let (twist, identity) = match self.mode {
            Mode::Sum => (Twist::None, 0.0),
            Mode::Mean => (Twist::Mean, 0.0),
            Mode::Max => (Twist::None, f64::NEG_INFINITY),
            Mode::Min => (Twist::Negated, f64::INFINITY),
            Mode::Prod => (Twist::None, 1.0),
        };
        let empty = self.initial.unwrap_or(if self.mode == Mode::Mean { f64::NAN } else { identity });
        Ending { twist, initial: self.initial.unwrap_or(identity), empty }
    }

    /// The launch that suits it, unless the data are not floats.
    fn launcher(self) -> Option<unsafe fn(Self, &mut Call) -> Result<()>> {
        let is_wide = self.data.cell_bytes().min(self.out.cell_bytes()) == 16;
        macro_rules! choose {
            ($number:ty, $wide:ty) => {
                Some(match (self.mode, is_wide) {
                    (Mode::Sum | Mode::Mean, _) if self.deterministic => {
                        Self::launch::<_, wide<$number, ReproducibleSum>>
                    }
                    (Mode::Sum | Mode::Mean, false) => Self::launch::<_, narrow<$number, Sum>>,
                    (Mode::Sum | Mode::Mean, true) => Self::launch::<_, wide<$wide, Sum>>,
                    (Mode::Max | Mode::Min, false) => Self::launch::<_, narrow<$number, Greatest>>,
                    (Mode::Max | Mode::Min, true) => Self::launch::<_, wide<$wide, Greatest>>,
                    (Mode::Prod, _) => Self::launch::<_, narrow<$number, Product>>,
                })
            };
        }
        match self.data.dtype {
            Dtype::Float64 => choose!(f64, F64x2),
            Dtype::Float32 => choose!(f32, F32x4),
            Dtype::Float16 => choose!(f16, F16x8),
            Dtype::Bfloat16 => choose!(bf16, Bf16x8),
            Dtype::Int64 | Dtype::Int32 => None,
        }
    }

    /// # Safety
    ///
    /// Each matrix must be an array as [`Call::read`] needs it.
    unsafe fn launch<C: Pod, K: HostKernel<Args = (Task<C>,)>>(self, call: &mut Call) -> Result<()> {
        let Self { data, offsets, gather: index, out, .. } = self;
        let rows = index.unwrap_or(data).rows;
        // SAFETY: the caller's promise.
        let (offsets, index, cells, out) = unsafe {
            let index = index.unwrap_or(Matrix { address: 0, rows: 0, ..offsets }).integers(call)?;
            (
                offsets.integers(call)?,
                index,
                call.read(data.array_of::<C>())?,
                call.write(out.array_of::<C>())?,
            )
        };
        if index.count() > 0 {
            call.launch::<check_index>(
                Grid::for_len(index.count().div_ceil(CHECKS_PER_THREAD)),
                (index, data.rows),
            )?;
        }
        let segments = Segments { offsets, rows, least_end: if self.covers { rows } else { 0 } };
        let table = Table { cells, rows: data.rows, columns: data.columns_of::<C>(), index };
        let grid = Grid::for_segments(segments.count(), table.columns);
        call.launch::<K>(grid, (Task { segments, table, ending: self.ending(), out },))
    }
}

/// Starts a reduction over segments.
#[pyfunction]
pub fn launch_reduce(py: Python, place: Place, request: Request) -> PyResult<()> {
    let launch = request.launcher().ok_or_else(|| PyTypeError::new_err("only floats can be reduced"))?;
    run(py, || {
        // SAFETY: the Python half passes its framework's current stream, and arrays on that stream's device.
        let mut call = unsafe { Call::new(place) }?;
        if request.mode == Mode::Prod && request.deterministic {
            call.keep_loops_in_place()?;
        }
        // SAFETY: the same.
        unsafe { launch(request, &mut call) }?;
        if request.wait { call.wait() } else { Ok(()) }
    })
}

/// Starts copying each row of `values` to the rows of its segment in `out`.
#[pyfunction]
pub fn launch_spread(py: Python, place: Place, values: Matrix, offsets: Matrix, out: Matrix) -> PyResult<()> {
    let launch = match values.cell_bytes().min(out.cell_bytes()) {
        16 => spread_as::<F32x4>,
        8 => spread_as::<u64>,
        4 => spread_as::<u32>,
        _ => spread_as::<u16>,
    };
    // SAFETY: as for `launch_reduce`.
    run(py, || unsafe { launch(Call::new(place)?, values, offsets, out) })
}

/// # Safety
///
/// Each matrix must be an array as [`Call::read`] needs it.
unsafe fn spread_as<C: Pod + Send>(mut call: Call, values: Matrix, offsets: Matrix, out: Matrix) -> Result<()>
where
    spread<C>: HostKernel<Args = (Segments, Slice<C>, u32, SliceMut<C>)>,
{
    let (rows, columns) = (out.rows, out.columns_of::<C>());
    // SAFETY: the caller's promise.
    let (offsets, values, out) = unsafe {
        (offsets.integers(&mut call)?, call.read(values.array_of::<C>())?, call.write(out.array_of::<C>())?)
    };
    let segments = Segments { offsets, rows, least_end: 0 };
    call.launch::<spread<C>>(
        Grid::for_segments(segments.count() + 2, spread_columns(columns)),
        (segments, values, columns, out),
    )
}
