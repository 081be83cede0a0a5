//! The ways in which the threads of a warp can come to a call.

crate::choice! {
    Callers { Converged, Divergent, Looping, PartlyGone }
}

impl Callers {
    /// No thread makes more calls.
    pub const MOST_CALLS: u32 = 3;

    /// How many calls a thread makes.
    #[inline(always)]
    pub fn calls(self, thread: u32) -> u32 {
        match self {
            Self::Converged | Self::Divergent => 1,
            Self::Looping => thread % (Self::MOST_CALLS + 1),
            Self::PartlyGone => u32::from(!thread.is_multiple_of(3)),
        }
    }

    /// Runs `first` and `second` with the number of each of the thread's calls.
    #[inline(always)]
    pub fn run(self, first: impl Fn(u32), second: impl Fn(u32)) {
        let thread = crate::rank_in_grid();
        for call in (0..self.calls(thread)).map(|nth| thread * Self::MOST_CALLS + nth) {
            if self == Self::Divergent && thread % 2 == 1 {
                second(call);
                first(call);
            } else {
                first(call);
                second(call);
            }
        }
    }

    /// Whether some thread makes the call with this number.
    pub fn makes(self, call: u32) -> bool {
        call % Self::MOST_CALLS < self.calls(call / Self::MOST_CALLS)
    }
}
