//! The Mandelbrot set.

use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::mandelbrot::{Mandelbrot, Scene};
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, verify_all};

const USUAL_VIEW: &str = "-1.5,0.5,-1,1";

pub fn trials() -> Vec<Trial> {
    cases![
        by_hand,
        usual_view,
        sizes_that_fit_no_tile,
        one_tile_around_the_whole_set,
        the_check_counts_pixels,
    ]
}

fn picture(target: &Target, view: &str, size: u32, max_dwell: u32) -> Mandelbrot {
    Mandelbrot::new(&target.module, Scene::new(view.parse().unwrap(), size, max_dwell).unwrap()).unwrap()
}

/// The points 0 and i never escape; 1 and 1 + i do in one step.
fn by_hand(target: &Target) {
    for run in verify_all(&mut picture(target, "0,2,0,2", 2, 50)) {
        assert_eq!(run.output, [50, 1, 50, 1]);
    }
}

fn usual_view(target: &Target) {
    let (size, max_dwell) = target.size((4096, 512), (300, 48));
    let runs = verify_all(&mut picture(target, USUAL_VIEW, size, max_dwell));
    assert_eq!(runs[0].result("differing_pixels").unwrap(), 0);
    assert!(runs[1].output == runs[2].output, "both split the same tiles");
    let [flat, naive, dynamic] = [0, 1, 2].map(|nth| runs[nth].tally.child_grids);
    assert!(flat == 0 && dynamic < 10 && naive > 100, "{flat}, {naive} and {dynamic} child grids");
}

fn sizes_that_fit_no_tile(target: &Target) {
    for size in [1, 3, 17, 18, 19, 70, 273, 274] {
        let runs = verify_all(&mut picture(target, USUAL_VIEW, size, 8));
        assert!(runs.iter().all(|run| run.output.len() as u32 == size * size));
    }
}

/// Its border has one dwell, and yet it must not be filled.
fn one_tile_around_the_whole_set(target: &Target) {
    for run in verify_all(&mut picture(target, "-8,8,-8,8", 128, 20)) {
        assert_eq!(run.output[64 * 128 + 64], 20);
    }
}

fn the_check_counts_pixels(target: &Target) {
    let mut picture = picture(target, USUAL_VIEW, 100, 20);
    let mut dwells = harness::verify(&mut picture, Strategy::Flat).unwrap().output;
    dwells[..3].fill(20);
    assert_eq!(picture.check(&dwells).unwrap(), [("differing_pixels", 3.into())]);
    dwells[..17].fill(20);
    assert!(picture.check(&dwells).unwrap_err().starts_with("17 of 10000 pixels differ"));
    assert_poison_fails(&mut picture);
}
