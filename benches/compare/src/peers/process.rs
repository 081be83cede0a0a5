//! Runs a program under a time limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);

/// How much of standard error a failure quotes.
const QUOTED_LINES: usize = 4;

pub struct Finished {
    /// What it printed, even if it failed later.
    pub stdout: String,
    pub failure: Option<String>,
}

pub fn run(command: &mut Command, timeout: Duration) -> Finished {
    try_run(command, timeout).unwrap_or_else(|error| Finished {
        stdout: String::new(),
        failure: Some(format!("cannot run {}: {error}", command.get_program().display())),
    })
}

fn try_run(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    // Unlike a pipe, a file never fills up and blocks the program.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child =
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let started = Instant::now();
    let failure = loop {
        match child.try_wait()? {
            Some(status) if status.success() => break None,
            Some(status) => {
                let said = contents(stderr)?.lines().take(QUOTED_LINES).collect::<Vec<_>>().join(" ");
                break Some(format!("{said} ({status})"));
            }
            None if started.elapsed() > timeout => {
                child.kill()?;
                child.wait()?;
                break Some(format!("stopped after {timeout:?}"));
            }
            None => thread::sleep(POLL),
        }
    };
    Ok(Finished { stdout: contents(stdout)?, failure })
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, timeout_ms: u64) -> (String, Option<String>) {
        let finished = run(Command::new("sh").args(["-c", script]), Duration::from_millis(timeout_ms));
        (finished.stdout, finished.failure)
    }

    #[test]
    fn a_failure_keeps_the_output_and_gives_the_cause() {
        assert_eq!(shell("echo one", 60_000), ("one\n".into(), None));
        let failed = shell("echo one; echo broken >&2; exit 3", 60_000);
        assert_eq!(failed, ("one\n".into(), Some("broken (exit status: 3)".into())));
    }

    #[test]
    fn a_program_that_hangs_is_stopped() {
        assert_eq!(shell("exec sleep 600", 20).1.unwrap(), "stopped after 20ms");
    }
}
