//! What the checker tells the user.

use std::fmt;
use std::panic::Location;

use super::node::{Label, Node};

/// Two accesses to one element that nothing orders. At least one writes, and at least one is not atomic.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a race on {element}\n  {}, {}\n  {}, {}\n  {advice}. If an atomic counter or flag should order them, give it `Release` and \
     `Acquire`. If the race is meant, put one of them in `allow_race`",
    kinds[0], places[0], kinds[1], places[1]
)]
#[non_exhaustive]
pub struct Race {
    /// As the later access names it.
    pub element: Element,
    /// What the two did, in the order in which they ran.
    pub kinds: [AccessKind; 2],
    /// Where they are, in the same order.
    pub places: [Place; 2],
    /// What would order them.
    pub advice: &'static str,
}

/// An element of a buffer or of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Element {
    /// Its index in the view.
    pub index: u32,
    /// The view's length.
    pub len: u32,
    /// The name of its type.
    pub type_name: &'static str,
    /// Whether the view is of shared memory.
    pub is_shared: bool,
}

/// What an access does to its element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// `get`.
    Read,
    /// An atomic operation that changes nothing.
    AtomicRead,
    /// Any other atomic operation.
    AtomicWrite,
    /// `set`.
    Write,
}

/// A line of a kernel, and who ran it.
///
/// A body of a loop, a task or a step may run on any thread, so for those it names the thread that started the work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The block's index in its grid.
    pub block: [u32; 3],
    /// The thread's number in its block, with x varying fastest.
    pub thread: u32,
    /// Which index, task or step it was, in words. None in the kernel's own code.
    pub body: Option<String>,
    /// The source file.
    pub file: &'static str,
    /// The line in it.
    pub line: u32,
}

impl AccessKind {
    /// The kinds that do not race with themselves, in the order of their numbers.
    pub(super) const SHAREABLE: [Self; 3] = [Self::Read, Self::AtomicRead, Self::AtomicWrite];

    pub(super) fn conflicts_with(self, other: Self) -> bool {
        matches!(
            (self, other),
            (Self::Write, _)
                | (_, Self::Write)
                | (Self::Read, Self::AtomicWrite)
                | (Self::AtomicWrite, Self::Read)
        )
    }
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "a read",
            Self::AtomicRead => "an atomic read",
            Self::AtomicWrite => "an atomic write",
            Self::Write => "a write",
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let memory = if self.is_shared { "shared array" } else { "view" };
        write!(f, "element {} of a {memory} of {} `{}`", self.index, self.len, self.type_name)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, block, thread, body, file, line } = self;
        write!(f, "at {file}:{line}, in ")?;
        body.iter().try_for_each(|body| write!(f, "{body} from "))?;
        write!(f, "kernel `{kernel}`, block {block:?}, thread {thread}")
    }
}

/// A thread of a kernel.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub kernel: &'static str,
    pub block: [u32; 3],
    pub thread: u32,
}

/// Strands that were started together.
pub(super) struct Group {
    pub kind: Kind,
    /// Who started them. A block's threads have numbers of their own.
    pub caller: Caller,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A block of the grid with this token.
    Block(super::Token),
    /// The threads that run one task of this level.
    BlockTask(u32),
    Loop,
    Level(u32),
    /// The step with this number, from 1.
    Step(u32),
    Fork,
}

/// Which of its group a strand is.
#[derive(Clone, Copy)]
pub(super) enum Member {
    Number(u32),
    Any,
    LastClosure,
}

impl Group {
    pub fn caller_of(&self, member: Member) -> Caller {
        match (self.kind, member) {
            (Kind::Block(_), Member::Number(thread)) => Caller { thread, ..self.caller },
            _ => self.caller,
        }
    }
}

fn groups(strand: &Node) -> impl Iterator<Item = &Group> {
    strand.ancestors().filter_map(Node::group)
}

fn group_of(strand: &Node) -> &Group {
    groups(strand).next().expect("every strand lies in a group")
}

pub(super) fn place(strand: &Node, site: &'static Location<'static>) -> Place {
    let (group, member) =
        (group_of(strand), if let Label::Strand(member) = strand.label { member } else { Member::Any });
    let body = match (group.kind, member) {
        (Kind::Block(_), _) => None,
        (Kind::BlockTask(level), Member::Number(thread)) => {
            Some(format!("thread {thread} of a task of level {level}"))
        }
        (Kind::Level(level) | Kind::BlockTask(level), _) => Some(format!("a task of level {level}")),
        (Kind::Loop, Member::Number(index)) => Some(format!("index {index} of a loop")),
        (Kind::Loop, _) => Some("the last closure of a loop".to_owned()),
        (Kind::Step(step), Member::Number(index)) => Some(format!("index {index} of step {step}")),
        (Kind::Step(step), _) => Some(format!("step {step}")),
        (Kind::Fork, Member::LastClosure) => Some("the last closure of a recursion".to_owned()),
        (Kind::Fork, _) => Some("a task of a recursion".to_owned()),
    };
    let Caller { kernel, block, thread } = group.caller_of(member);
    Place { kernel, block, thread, body, file: site.file(), line: site.line() }
}

/// What would order two strands.
pub(super) fn advice(first: &Node, second: &Node) -> &'static str {
    let (own, other) = (group_of(first), group_of(second));
    let around_first = Vec::from_iter(groups(first).map(std::ptr::from_ref));
    let common = groups(second).find(|&group| around_first.contains(&std::ptr::from_ref(group)));
    let either = |kind| own.kind == kind || other.kind == kind;
    match common.map(|group| group.kind) {
        Some(Kind::Block(_) | Kind::BlockTask(_)) if std::ptr::eq(own, other) => {
            "The threads of a block run in no order: put `thread::sync_threads` between the two, or `warp::sync_warp` \
             within a warp, or make both atomic with `at`"
        }
        Some(Kind::Loop) if std::ptr::eq(own, other) => {
            "The indices of a loop run in no order: give each its own element, use `reduce`, or make both atomic with `at`"
        }
        Some(Kind::Level(_)) => {
            "The work of one level runs in no order: leave the later access to the next level, or make both atomic with `at`"
        }
        Some(Kind::Step(_)) => {
            "The work of one step runs in no order: leave the later access to the next step, or make both atomic with `at`"
        }
        _ if either(Kind::Fork) => {
            "Only a fork and its `await` order the tasks of a recursion: leave the later access to the parent, after \
             the `await`, or make both atomic with `at`"
        }
        _ if either(Kind::Loop) => {
            "A loop may run at any time before its grid's tail launches, however short it is: move the later access \
             into the last closure of `reduce`, or into a `Tail` launch"
        }
        _ if matches!(own.kind, Kind::Block(_)) && own.kind == other.kind => {
            "The blocks of a grid run in no order: move the later access into a `Tail` launch or the host's next \
             launch, or make both atomic with `at`"
        }
        _ => {
            "A child grid follows only what came before its launch: move the later access into a `Tail` launch, or \
             order two children with one stream or an event"
        }
    }
}
