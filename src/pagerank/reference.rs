//! The independent result: sequential, in `f64`, and pushing along the graph's own edges.

use super::{Ranks, Settings};
use crate::input::Graph;

/// What rounding may cost a rank, as a share of it: at first, and with each round.
const RANK_ERROR: f64 = 2e-4;
const RANK_ERROR_A_ROUND: f64 = 1e-6;

/// What it may add to the change of a round, or take from it.
const CHANGE_ERROR: f64 = 1e-6;

/// The ranks after a given number of rounds.
///
/// Rounding can move the round in which a run ends. Taking as many as the run did lets every rank be checked
/// closely, however loose the tolerance.
#[derive(Debug)]
pub(super) struct Reference {
    ranks: Vec<f64>,
    /// That of each round.
    changes: Vec<f64>,
}

impl Reference {
    pub fn new(graph: &Graph, settings: Settings, rounds: u32) -> Self {
        let (len, damping) = (graph.vertex_count() as usize, f64::from(settings.damping()));
        let (mut ranks, mut changes) = (vec![1.0 / len as f64; len], Vec::new());
        for _ in 0..rounds {
            let (mut next, mut for_all) = (vec![0.0; len], 1.0 - damping);
            for (vertex, rank) in (0..).zip(&ranks) {
                let targets = graph.neighbours(vertex);
                if targets.is_empty() {
                    for_all += damping * rank;
                } else {
                    let gift = damping * rank / targets.len() as f64;
                    targets.iter().for_each(|&target| next[target as usize] += gift);
                }
            }
            next.iter_mut().for_each(|rank| *rank += for_all / len as f64);
            changes.push(next.iter().zip(&ranks).map(|(new, old)| (new - old).abs()).sum());
            ranks = next;
        }
        Self { ranks, changes }
    }

    pub fn rounds(&self) -> u32 {
        self.changes.len() as u32
    }

    /// Checks the ranks of a run with as many rounds, and that it ended neither early nor late.
    pub fn check(&self, graph: &Graph, settings: Settings, found: &Ranks) -> Result<(), String> {
        let (rounds, tolerance) = (self.rounds(), f64::from(settings.tolerance()));
        let Some((&last, earlier)) = self.changes.split_last() else { return Err("it ran no round".into()) };
        if last > 1.01 * tolerance + CHANGE_ERROR {
            return Err(format!("it ended with round {rounds}, which changes the ranks by {last:.2e}"));
        }
        if let Some(settled) = earlier.iter().position(|&change| change < 0.99 * tolerance - CHANGE_ERROR) {
            return Err(format!("it took {rounds} rounds, though the ranks settle in {}", settled + 1));
        }
        if found.ranks.len() != self.ranks.len() {
            return Err(format!("it has {} ranks, not {}", found.ranks.len(), self.ranks.len()));
        }
        let error = RANK_ERROR + RANK_ERROR_A_ROUND * f64::from(rounds);
        (0..).zip(found.ranks.iter().zip(&self.ranks)).try_for_each(|(vertex, (&found, &expected))| {
            let is_close = (f64::from(found) - expected).abs() <= error * expected;
            let difference = || format!("the rank of vertex {} is {found}, not {expected}", graph.id(vertex));
            is_close.then_some(()).ok_or_else(difference)
        })
    }
}
