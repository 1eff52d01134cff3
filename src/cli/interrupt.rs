//! Keeps a signal from leaving a half-written file.

#[cfg(unix)]
pub fn clean_up_on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    let watch = move || {
        // Once SIGXFSZ is caught, a write past the limit on file size fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let die = || _ = signal_hook::low_level::emulate_default_handler(signal);
            ruleopt::pipeline::batch::discard_unfinished_files(die);
        }
    };
    std::thread::spawn(watch);
}

#[cfg(not(unix))]
pub fn clean_up_on_signals() {}
