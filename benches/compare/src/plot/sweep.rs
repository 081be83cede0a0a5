//! SpMV's time in each strategy, as the rows go from even to very skewed.

use super::axis::Axis;
use super::svg::{Anchor, FAINT_INK, INK, MARGIN, RULE, Svg, WIDTH};
use super::{BLUE, GREEN, ORANGE};
use crate::figures::count;
use crate::results::{DYNAMIC, FLAT, FLAT_WARP, Results, Workload};

const TOP: f64 = 104.0;
const BOTTOM: f64 = 400.0;
const LEFT: f64 = 90.0;
const RIGHT: f64 = WIDTH - MARGIN;

const STRATEGIES: [(&str, &str); 3] = [(FLAT, ORANGE), (FLAT_WARP, GREEN), (DYNAMIC, BLUE)];

pub fn sweep(results: &Results) -> String {
    let cases: Vec<_> = results.cases_of(Workload::Sweep).collect();
    let mut svg =
        Svg::new(BOTTOM + 72.0, "SpMV's time, from even to very skewed rows", &results.card.to_string());
    if cases.is_empty() {
        svg.text((MARGIN, TOP), Anchor::Start, INK, "This run has no sweep.");
        return svg.finish();
    }
    svg.legend(&STRATEGIES);

    let times = cases.iter().flat_map(|case| STRATEGIES.map(|(strategy, _)| case.ms(strategy))).flatten();
    let axis = Axis::around(times, [BOTTOM, TOP]);
    for &tick in &axis.ticks {
        let y = axis.place(tick);
        svg.line(&[(LEFT, y), (RIGHT, y)], RULE, 1.0);
        svg.text((LEFT - 8.0, y), Anchor::End, FAINT_INK, &format!("{tick} ms"));
    }

    let x_of = |nth: usize| LEFT + (RIGHT - LEFT) * (nth as f64 + 0.5) / cases.len() as f64;
    for (nth, case) in cases.iter().enumerate() {
        let longest = case.longest_row.map(|len| count(len.into())).unwrap_or_default();
        svg.text((x_of(nth), BOTTOM + 16.0), Anchor::Middle, INK, &longest);
        svg.text((x_of(nth), BOTTOM + 32.0), Anchor::Middle, FAINT_INK, &case.input);
    }
    let caption = "Entries in the longest row. All the matrices are of one size.";
    svg.text(((LEFT + RIGHT) / 2.0, BOTTOM + 54.0), Anchor::Middle, INK, caption);

    for (strategy, colour) in STRATEGIES {
        let points = cases
            .iter()
            .enumerate()
            .filter_map(|(nth, case)| Some((x_of(nth), axis.place(case.ms(strategy)?))));
        let points: Vec<_> = points.collect();
        svg.line(&points, colour, 2.5);
        points.into_iter().for_each(|point| svg.dot(point, 4.5, colour));
    }
    svg.finish()
}
