//! Which launches the mock driver would be free to run at once.

use std::collections::HashMap;

/// A set of launches, a bit for each.
pub type Launches = u64;

pub struct Root {
    own: Launches,
    behind: Launches,
}

#[derive(Default)]
pub struct Order {
    /// Each launch's budget, and those that are sure to end before it starts.
    launches: Vec<(u32, Launches)>,
    /// For each stream or event: what is over once it is.
    ends: HashMap<usize, Launches>,
    /// What the host knows to be over.
    over: Launches,
}

impl Order {
    pub fn end_of(&self, handle: usize) -> Launches {
        self.ends.get(&handle).copied().unwrap_or(0)
    }

    /// A launch with no stream is one that may run at any time from now on.
    pub fn launch(&mut self, stream: Option<usize>, budget: u32) -> Launches {
        let (own, behind) =
            (1 << self.launches.len(), self.over | stream.map_or(0, |stream| self.end_of(stream)));
        self.launches.push((budget, behind));
        self.ends.extend(stream.map(|stream| (stream, behind | own)));
        own
    }

    /// Notes a root grid whose tree ends only with a drain. The result is for [`drain`](Self::drain).
    pub fn root(&mut self, stream: usize) -> Root {
        let behind = self.over | self.end_of(stream);
        Root { own: self.launch(Some(stream), 0), behind }
    }

    pub fn drain(&mut self, stream: usize, root: Root, budget: u32) {
        assert!(self.end_of(stream) & root.own != 0, "a drain does not follow its kernel");
        self.ends.insert(stream, self.end_of(stream) | 1 << self.launches.len());
        self.launches.push((budget, root.behind));
    }

    /// From now on the handle names another stream, as that of the per-thread default stream does on another thread.
    pub fn rebind(&mut self, stream: usize) {
        self.ends.remove(&stream);
    }

    pub fn record(&mut self, event: usize, stream: usize) {
        self.ends.insert(event, self.end_of(stream));
    }

    pub fn follow(&mut self, stream: usize, event: usize) {
        self.ends.insert(stream, self.end_of(stream) | self.end_of(event));
    }

    pub fn finish(&mut self, launches: Launches) {
        self.over |= launches;
    }

    pub fn finish_streams(&mut self) {
        self.over |= self.ends.values().fold(0, |all, end| all | end);
    }

    pub fn is_over(&self, handle: usize) -> bool {
        self.end_of(handle) & !self.over == 0
    }

    /// The largest sum of budgets over launches of which none is behind another.
    pub fn worst_case(&self) -> u32 {
        self.heaviest(self.launches.len(), 0)
    }

    fn heaviest(&self, among_first: usize, excluded: Launches) -> u32 {
        let Some(last) = among_first.checked_sub(1) else { return 0 };
        let ((budget, behind), without) = (self.launches[last], self.heaviest(last, excluded));
        if budget == 0 || excluded >> last & 1 != 0 {
            without
        } else {
            without.max(budget + self.heaviest(last, excluded | behind))
        }
    }

    pub fn has_finished_any(&self) -> bool {
        self.over != 0
    }
}
