//! Turns quadratic Bézier curves into lines.

use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module, Slice, SliceMut};
use dynpar_kernels::NAIVE_THRESHOLD;
use dynpar_kernels::bezier::{self as kernels, Curve, Drawing, MAX_LINES};
use dynpar_kernels::quadtree::Point;
use rayon::prelude::*;

use crate::canvas::Canvas;
use crate::harness::{Error, Result, Results, Strategy, Tally, Workload, dynamic_limits, naive_limits};
use crate::input::check_list;

/// How far a line may stray from its curve, unless the user says otherwise.
pub const DEFAULT_TOLERANCE: f32 = 1e-6;

/// What rounding to `f32` may cost a vertex, as a share of its curve's largest coordinate.
const ROUNDING: f64 = 8.0 * f32::EPSILON as f64;

/// The lines of every curve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Polylines {
    /// Where each curve's vertices start and end.
    pub spans: Vec<[u32; 2]>,
    /// The vertices of all curves.
    pub vertices: Vec<[f32; 2]>,
}

impl Polylines {
    /// The vertices of a curve. There are none if its span is not valid.
    pub fn of(&self, curve: usize) -> &[[f32; 2]] {
        let span = self.spans.get(curve).map(|&[start, end]| start as usize..end as usize);
        span.and_then(|span| self.vertices.get(span)).unwrap_or_default()
    }
}

/// Curves on a device.
#[derive(Debug)]
pub struct Bezier {
    module: Module,
    naive: Module,
    controls: Vec<[[f32; 2]; 3]>,
    tolerance: f32,
    curves: Buffer<Curve>,
    spans: Buffer<[u32; 2]>,
    vertices: Buffer<Point>,
    used: Buffer<u32>,
}

impl Bezier {
    /// Uploads curves, each as its three control points, and makes room for lines that stay within
    /// `tolerance` of them.
    pub fn new(module: &Module, controls: Vec<[[f32; 2]; 3]>, tolerance: f32) -> Result<Self> {
        if !(tolerance.is_normal() && tolerance > 0.0) {
            return Err(Error::Unsupported(format!(
                "the tolerance is {tolerance}; give one above 0, such as 1e-4"
            )));
        }
        let curves: Vec<_> = controls.iter().map(|points| Curve(points.map(Point))).collect();
        let lens = || curves.par_iter().map(|curve| curve.lines(tolerance) + 1);
        let vertices: u64 = lens().map(u64::from).sum();
        check_list(vertices, "vertices", 2 * size_of::<Point>() as u64).map_err(|cause| {
            Error::Unsupported(format!("{cause}; use fewer curves or a larger tolerance"))
        })?;
        let (device, launches) = (module.device(), lens().filter(|&len| len > NAIVE_THRESHOLD).count());
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            naive: module
                .with_limits(naive_limits::<(Slice<Curve>, u32, SliceMut<Point>)>(launches as u64))?,
            tolerance,
            curves: device.upload(&curves)?,
            spans: device.zeros(controls.len())?,
            vertices: device.zeros(vertices as usize)?,
            used: device.zeros(1)?,
            controls,
        })
    }

    /// Checks the number of a curve's vertices, and each against de Casteljau's construction in `f64`.
    fn check_curve(&self, curve: usize, vertices: &[[f32; 2]]) -> Result<(), String> {
        let [a, b, c] = self.controls[curve].map(|point| point.map(f64::from));
        let slack = ROUNDING * [a, b, c].as_flattened().iter().fold(0.0, |most, at| at.abs().max(most));
        let bend = (a[0] - 2.0 * b[0] + c[0]).hypot(a[1] - 2.0 * b[1] + c[1]);
        // A chord over a step of h strays by bend × h² / 4.
        let lines_for = |bend: f64| (bend.max(0.0) / 4.0 / f64::from(self.tolerance)).sqrt().ceil() as usize;
        let [least, most] =
            [bend - slack, bend + slack].map(|bend| lines_for(bend).clamp(1, MAX_LINES as usize) + 1);
        if !(least..=most).contains(&vertices.len()) {
            return Err(format!("curve {curve} has {} vertices, not {least}", vertices.len()));
        }
        for (nth, found) in vertices.iter().enumerate() {
            let t = nth as f64 / (vertices.len() - 1) as f64;
            let between = |from: f64, to: f64| from + t * (to - from);
            let expected = [0, 1].map(|axis| between(between(a[axis], b[axis]), between(b[axis], c[axis])));
            if ![0, 1].iter().all(|&axis| (f64::from(found[axis]) - expected[axis]).abs() <= slack) {
                return Err(format!("vertex {nth} of curve {curve} is {found:?}, not {expected:?}"));
            }
        }
        Ok(())
    }
}

impl Workload for Bezier {
    const STRATEGIES: &[Strategy] = Strategy::WITHOUT_WARP;

    type Output = Polylines;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        size_of_val(&self.controls[..]) as u64
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.spans.fill([0; 2])?;
        self.vertices.fill(Point([f32::NAN; 2]))
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        self.used.fill(0)?;
        let drawing = Drawing {
            curves: self.curves.as_slice(),
            spans: self.spans.as_slice_mut(),
            vertices: self.vertices.as_slice_mut(),
            used: self.used.as_slice_mut(),
            tolerance: self.tolerance,
        };
        let grid = Grid::for_len(drawing.curves.len());
        tally.add(match strategy {
            Strategy::Flat | Strategy::FlatWarp => self.module.launch::<kernels::flat>(grid, (drawing,))?,
            Strategy::Naive => self.naive.launch::<kernels::naive>(grid, (drawing,))?,
            Strategy::Dynamic => self.module.launch::<kernels::dynamic>(Grid::new(1, 1), (drawing,))?,
        })
    }

    fn output(&self) -> dynpar::Result<Polylines> {
        let mut vertices: Vec<_> = self.vertices.to_vec()?.into_iter().map(|point| point.0).collect();
        vertices.truncate(self.used.read(0)? as usize);
        Ok(Polylines { spans: self.spans.to_vec()?, vertices })
    }

    fn results(&self, lines: &Polylines) -> Results {
        vec![("vertices", lines.vertices.len().into())]
    }

    fn check(&self, lines: &Polylines) -> Result<Results, String> {
        let curves = (0..self.controls.len()).into_par_iter();
        let difference = curves.find_map_first(|curve| self.check_curve(curve, lines.of(curve)).err());
        difference.map_or(Ok(Results::new()), Err)
    }

    /// A PNG, in which a curve is the darker the fewer vertices it has, and drawn over longer ones.
    fn write(&self, lines: &Polylines, out: &mut dyn Write) -> io::Result<()> {
        let mut curves: Vec<_> = (0..lines.spans.len()).map(|curve| lines.of(curve)).collect();
        curves.sort_by_key(|vertices| std::cmp::Reverse(vertices.len()));
        let (mut canvas, most) = (Canvas::new(), curves.first().map_or(1, |vertices| vertices.len()));
        for vertices in curves {
            let share = vertices.len() as f32 / most as f32;
            let colour = [(10.0, 250.0), (50.0, 170.0), (150.0, 60.0)]
                .map(|(few, many)| (few + share * (many - few)) as u8);
            vertices.windows(2).for_each(|ends| canvas.line(ends[0], ends[1], colour));
        }
        canvas.write(out)
    }
}
