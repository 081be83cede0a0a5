//! Shows on a terminal what a demo is busy with.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// A line on standard error, if that is a terminal. Dropping it clears the line.
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub fn new(subject: impl Display) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix}: {msg} ({elapsed})");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        bar.set_prefix(subject.to_string());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    pub fn say(&self, activity: impl Into<Cow<'static, str>>) {
        self.0.set_message(activity);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
