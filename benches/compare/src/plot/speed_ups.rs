//! A row for each workload and input, with a dot for each rival of `dynamic`.

use super::axis::Axis;
use super::svg::{Anchor, FAINT_INK, INK, MARGIN, RULE, Svg, WIDTH};
use super::{BLUE, GREEN, ORANGE, PURPLE};
use crate::results::{Case, FLAT, Results, TEXTBOOK};

const TOP: f64 = 100.0;
const LEFT: f64 = 250.0;
const ROW: f64 = 21.0;

struct Rival {
    name: &'static str,
    colour: &'static str,
    /// Later dots are smaller, so that those beneath still show.
    radius: f64,
    speed_up: fn(&Case) -> Option<f64>,
}

const RIVALS: [Rival; 4] = [
    Rival { name: "textbook C++", colour: PURPLE, radius: 7.5, speed_up: |case| case.speed_up(TEXTBOOK) },
    Rival { name: "flat", colour: ORANGE, radius: 7.5, speed_up: |case| case.speed_up(FLAT) },
    Rival {
        name: "best flat strategy",
        colour: GREEN,
        radius: 5.5,
        speed_up: |case| case.speed_up(case.best_flat()?),
    },
    Rival {
        name: "best C++ peer",
        colour: BLUE,
        radius: 3.8,
        speed_up: |case| case.speed_up(case.best_peer()?),
    },
];

pub fn speed_ups(results: &Results) -> String {
    let cases: Vec<_> = results.demos().collect();
    let figures = |rival: &Rival| Vec::from_iter(cases.iter().copied().filter_map(rival.speed_up));
    let axis = Axis::around(RIVALS.iter().flat_map(figures).chain([1.0]), [LEFT, WIDTH - 2.0 * MARGIN]);
    let bottom = TOP + ROW * cases.len() as f64;

    let mut svg = Svg::new(bottom + 56.0, "Speed-up of dynamic over each rival", &results.card.to_string());
    let present = RIVALS.iter().filter(|rival| !figures(rival).is_empty());
    svg.legend(&Vec::from_iter(present.map(|rival| (rival.name, rival.colour))));
    for &tick in &axis.ticks {
        let x = axis.place(tick);
        svg.line(&[(x, TOP), (x, bottom)], if tick == 1.0 { INK } else { RULE }, 1.0);
        svg.text((x, bottom + 14.0), Anchor::Middle, FAINT_INK, &format!("{tick}×"));
    }
    svg.text((axis.place(1.0) - 8.0, bottom + 36.0), Anchor::End, INK, "dynamic is slower");
    svg.text((axis.place(1.0) + 8.0, bottom + 36.0), Anchor::Start, INK, "dynamic is faster");

    for (nth, case) in cases.iter().enumerate() {
        let (top, y) = (TOP + ROW * nth as f64, TOP + ROW * (nth as f64 + 0.5));
        if nth == 0 || cases[nth - 1].workload != case.workload {
            svg.line(&[(MARGIN, top), (WIDTH - 2.0 * MARGIN, top)], "#bbb", 1.0);
            svg.text((MARGIN, y), Anchor::Start, INK, case.workload.title());
        }
        svg.text((LEFT - 14.0, y), Anchor::End, FAINT_INK, &case.input);
        let dots: Vec<_> = RIVALS
            .iter()
            .filter_map(|rival| Some((rival, (axis.place((rival.speed_up)(case)?), y))))
            .collect();
        svg.line(&Vec::from_iter(dots.iter().map(|dot| dot.1).chain([(axis.place(1.0), y)])), "#ccc", 1.5);
        dots.iter().for_each(|&(rival, at)| svg.dot(at, rival.radius, rival.colour));
    }
    svg.finish()
}
