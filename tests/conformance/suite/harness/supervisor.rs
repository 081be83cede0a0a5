//! Hands cases to a worker, and replaces one that has failed or hung.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use dynpar::Backend;
use libtest_mimic::{Completion, Failed};

use super::worker::{VARIABLE, Verdict};
use super::{Case, KERNELS};

/// Enough for the driver to compile the image, on a GPU that has no cubin.
const START_PATIENCE: Duration = Duration::from_secs(120);

/// After this many, the other cases of the back end fail without being run.
const MAX_HANGS: u32 = 3;

/// The last lines of a failed case's output that are shown.
const SHOWN_LINES: usize = 12;

struct Worker {
    process: Child,
    lines: Receiver<String>,
}

struct Answer {
    /// None if the worker died or hung.
    verdict: Option<Verdict>,
    is_hang: bool,
    output: Vec<String>,
}

struct Desk {
    /// An idle worker, and whether it has run a case.
    worker: Option<(Worker, bool)>,
    /// Why no worker starts.
    refusal: Option<Answer>,
    hangs: u32,
}

static DESKS: [Mutex<Desk>; 2] = [const { Mutex::new(Desk { worker: None, refusal: None, hangs: 0 }) }; 2];

impl Worker {
    fn spawn(backend: Backend) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let process = Command::new(env::current_exe()?)
            .env(VARIABLE, backend.to_string())
            // A backtrace would push the message out of the lines that are shown.
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).trim_end().to_owned()))
        });
        Ok(Self { process, lines })
    }

    fn answer(&mut self, patience: Duration) -> Answer {
        let (deadline, mut output) = (Instant::now() + patience, Vec::new());
        loop {
            match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => match Verdict::parse(&line) {
                    None => output.push(line),
                    verdict => return Answer { verdict, is_hang: false, output },
                },
                Err(error) => {
                    let is_hang = error == RecvTimeoutError::Timeout;
                    output.push(match is_hang {
                        true => format!("stopped after {patience:?}"),
                        false => {
                            format!("the worker died: {:?}", self.process.wait().map(|end| end.to_string()))
                        }
                    });
                    return Answer { verdict: None, is_hang, output };
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Answer {
    fn failure(&self) -> Failed {
        let shown = self.output[self.output.len().saturating_sub(SHOWN_LINES)..].join("\n");
        // At once as well, in case the run is cut short before its summary.
        eprintln!("\n{shown}");
        shown.into()
    }
}

pub fn run(case: &Case, backend: Backend) -> Result<Completion, Failed> {
    let desk = &mut *DESKS[usize::from(backend == Backend::Cuda)].lock()?;
    if desk.hangs >= MAX_HANGS {
        return Err(format!("not run, since {MAX_HANGS} earlier cases hung").into());
    }
    desk.worker.take_if(|(_, is_used)| *is_used && case.is_alone);
    if desk.worker.is_none() && desk.refusal.is_none() {
        let mut worker = Worker::spawn(backend)?;
        match worker.answer(START_PATIENCE) {
            Answer { verdict: Some(Verdict::Passed), .. } => desk.worker = Some((worker, false)),
            refusal => desk.refusal = Some(refusal),
        }
    }
    if let Some(refusal) = &desk.refusal {
        let is_required = env::var_os("DYNPAR_REQUIRE_GPU").is_some_and(|value| value == "1");
        return match refusal.verdict {
            Some(Verdict::NoGpu) if !is_required => Ok(Completion::ignored_with("no GPU")),
            _ => Err(refusal.output.join("\n").into()),
        };
    }
    let is_rust_cuda = backend == Backend::Cuda && KERNELS.compiler().starts_with("Rust-CUDA");
    if let Some(reason) = case.stock_only.filter(|_| is_rust_cuda) {
        return Ok(Completion::ignored_with(reason));
    }

    let (mut worker, _) = desk.worker.take().ok_or("there is no worker")?;
    let start = Instant::now();
    writeln!(worker.process.stdin.as_ref().ok_or("the worker has no input")?, "{}", case.name())?;
    let mut answer = worker.answer(patience(backend)?);
    if start.elapsed() > Duration::from_millis(500) {
        eprint!("({:.1?}) ", start.elapsed());
    }
    desk.hangs += u32::from(answer.is_hang);
    if answer.verdict != Some(Verdict::Passed) {
        return Err(answer.failure());
    }
    desk.worker = (!case.is_alone).then_some((worker, true));
    if let Some(expected) = case.prints {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        answer.output.sort_unstable();
        if answer.output != expected {
            return Err(format!("it printed {:?}, not {expected:?}", answer.output).into());
        }
    }
    Ok(Completion::Completed)
}

/// Ends the workers.
pub fn dismiss() {
    DESKS.iter().filter_map(|desk| desk.lock().ok()).for_each(|mut desk| desk.worker = None);
}

fn patience(backend: Backend) -> Result<Duration, Failed> {
    let seconds = match env::var("DYNPAR_CASE_SECONDS") {
        Ok(text) => text.parse::<u32>().map_err(|_| "DYNPAR_CASE_SECONDS must be a whole number")?,
        Err(_) if backend == Backend::Cuda => 15,
        Err(_) => 120,
    };
    Ok(Duration::from_secs(seconds.into()))
}
