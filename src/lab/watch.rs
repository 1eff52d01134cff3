//! Waits for rule files to change.
//!
//! It reads them again and again, which costs little, and sees a save whether an editor writes in place, renames a
//! new file over the old, or works on a network drive.

use crate::lang::Source;
use std::path::PathBuf;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(50);

pub struct RuleFiles {
    paths: Vec<PathBuf>,
    /// `None` while one of them cannot be read.
    seen: Option<Vec<Source>>,
}

impl RuleFiles {
    /// Notes what the files, and the `*.rules` files under folders, hold now.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { seen: Source::read_all(&paths).ok(), paths }
    }

    /// Returns once they hold something else, and have stopped changing.
    pub fn wait_for_change(&mut self) {
        let mut last = self.seen.clone();
        loop {
            std::thread::sleep(PAUSE);
            let now = Source::read_all(&self.paths).ok();
            if now != self.seen && now == last {
                self.seen = now;
                return;
            }
            last = now;
        }
    }
}
