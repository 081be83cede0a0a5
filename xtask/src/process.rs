//! Runs other programs, with errors that name them.

use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run `{}`", line(command)))?;
    ensure!(status.success(), "`{}` failed ({status})", line(command));
    Ok(())
}

/// What the command prints. Its errors go to the terminal.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{}`", line(command)))?;
    ensure!(output.status.success(), "`{}` failed ({})", line(command), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command that could wait on the network forever. All that it prints goes to standard error.
pub fn run_within(command: &mut Command, limit: Duration) -> Result<()> {
    let child = command.stdin(Stdio::null()).stdout(std::io::stderr()).spawn();
    let mut child = child.with_context(|| format!("cannot run `{}`", line(command)))?;
    let deadline = Instant::now() + limit;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "`{}` failed ({status})", line(command));
            return Ok(());
        }
        thread::sleep(Duration::from_millis(50));
    }
    child.kill()?;
    child.wait()?;
    bail!("`{}` did not finish in {limit:?}", line(command))
}

/// Whether the command is installed, judged by its answer to `--version`.
pub fn is_available(command: &mut Command) -> bool {
    command.arg("--version").output().is_ok_and(|output| output.status.success())
}

/// The command as one would type it.
pub fn line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| {
        let word = word.to_string_lossy();
        let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "-_./=,:".contains(letter));
        if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_ended() {
        let error = run_within(Command::new("sleep").arg("600"), Duration::from_millis(100)).unwrap_err();
        assert_eq!(error.to_string(), "`sleep 600` did not finish in 100ms");
    }

    #[test]
    fn a_printed_command_means_the_same_to_a_shell() {
        let mut command = Command::new("printf");
        command.args(["%s|", "it's here", "cuda==13.0.*", "$HOME"]);
        assert_eq!(
            output(Command::new("sh").args(["-c", &line(&command)])).unwrap(),
            output(&mut command).unwrap()
        );
    }
}
