//! Turns quadratic Bézier curves into lines, with as many vertices as each curve's bend needs.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

use crate::NAIVE_THRESHOLD;
use crate::quadtree::Point;
use crate::tiles::reserve;

/// The most lines for one curve.
pub const MAX_LINES: u32 = 1 << 16;

/// Where a curve starts, the point that it bends towards, and where it ends.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Curve(pub [Point; 3]);

impl Curve {
    /// The fewest lines at equal steps that stay within `tolerance` of the curve.
    #[inline(always)]
    pub fn lines(self, tolerance: f32) -> u32 {
        let [Point(a), Point(b), Point(c)] = self.0;
        let (x, y) = (a[0] - 2.0 * b[0] + c[0], a[1] - 2.0 * b[1] + c[1]);
        let lines = math::sqrt(math::sqrt(x * x + y * y) / (4.0 * tolerance));
        (math::ceil(lines) as u32).clamp(1, MAX_LINES)
    }

    #[inline(always)]
    fn at(self, t: f32) -> Point {
        let ([Point(a), Point(b), Point(c)], s) = (self.0, 1.0 - t);
        let along = |axis: usize| math::fma(s * s, a[axis], math::fma(2.0 * s * t, b[axis], t * t * c[axis]));
        Point([along(0), along(1)])
    }
}

/// Curves, and room for their vertices.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Drawing {
    /// The curves.
    pub curves: Slice<Curve>,
    /// Where each curve's vertices start and end. Only [`dynamic`] keeps the curves in their order.
    pub spans: SliceMut<[u32; 2]>,
    /// The vertices.
    pub vertices: SliceMut<Point>,
    /// How many of them have been given out. It starts at 0.
    pub used: SliceMut<u32>,
    /// How far a line may stray from its curve.
    pub tolerance: f32,
}

/// A curve that has its place among the vertices.
#[derive(Clone, Copy)]
struct Stroke {
    curve: Curve,
    vertices: SliceMut<Point>,
    step: f32,
}

impl Stroke {
    #[inline(always)]
    fn new(curve: Curve, vertices: SliceMut<Point>) -> Self {
        Self { curve, vertices, step: 1.0 / (vertices.len() as f32 - 1.0) }
    }

    #[inline(always)]
    fn indices(self) -> Range<u32> {
        0..self.vertices.len()
    }

    /// The inner loop of every strategy.
    #[inline(always)]
    fn vertex(self, nth: u32) -> Point {
        self.curve.at(nth as f32 * self.step)
    }

    #[inline(always)]
    fn draw(self, nth: u32) {
        self.vertices.set(nth, self.vertex(nth));
    }
}

impl Drawing {
    /// This thread's curve, which has no vertices past the last curve. A whole block calls it.
    #[inline(always)]
    fn place(self) -> Stroke {
        let index = thread::index_1d();
        let curve = self.curves.get_or(index, Curve::zeroed());
        let len = if index < self.curves.len() { curve.lines(self.tolerance) + 1 } else { 0 };
        let start = reserve(self.used, len);
        if len > 0 {
            self.spans.set(index, [start, start + len]);
        }
        Stroke::new(curve, self.vertices.slice(start..start + len))
    }
}

/// A thread for each curve.
#[kernel]
pub fn flat(drawing: Drawing) {
    let stroke = drawing.place();
    stroke.indices().for_each(|nth| stroke.draw(nth));
}

/// A thread for each curve, which launches a child grid if it has many vertices.
#[kernel]
pub fn naive(scope: Scope, drawing: Drawing) {
    let stroke = drawing.place();
    let (curves, vertices) = (drawing.curves, stroke.vertices);
    if vertices.len() <= NAIVE_THRESHOLD {
        stroke.indices().for_each(|nth| stroke.draw(nth));
    } else {
        let (blocks, index) = (vertices.len().div_ceil(128), thread::index_1d());
        launch!(scope, naive_curve<<<blocks, 128, 0, FireAndForget>>>(curves, index, vertices));
    }
}

#[kernel]
fn naive_curve(curves: Slice<Curve>, index: u32, vertices: SliceMut<Point>) {
    if thread::index_1d() < vertices.len() {
        Stroke::new(curves.get(index), vertices).draw(thread::index_1d());
    }
}

/// The whole drawing, from the grid's first thread. The curves' vertices follow each other in order.
#[kernel]
pub fn dynamic(scope: Scope, drawing: Drawing) {
    let Drawing { curves, spans, vertices, used, tolerance } = drawing;
    let len = move |index| curves.get(index).lines(tolerance) + 1;
    if thread::first() {
        scope.steps(move |all| {
            let count = all.flat_map(0..curves.len(), vertices, len, move |index, place| {
                spans.set(index, [place.start, place.end]);
                let stroke = Stroke::new(curves.get(index), vertices.slice(place));
                move |nth| stroke.vertex(nth)
            });
            all.once(move || used.set(0, count));
        });
    }
}
