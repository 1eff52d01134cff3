//! Works through many shaders: finds them in files, folders and logs, spreads them over the threads of the current
//! rayon pool, and hands the results over in the order of the input.

mod destination;
mod failure;
mod input;
mod optimize;
mod ordered;
mod output;
mod split;
mod walk;

pub use destination::{Destination, check_reports, check_spared};
pub use failure::{Failure, Fault};
pub use input::{Input, Shard, discover};
pub use optimize::{Batch, Record};
pub use ordered::map_in_order;
pub use output::{OutputFile, discard_unfinished_files, write_file};
pub use split::{SplitCounts, split};
pub use walk::{Event, Found, for_each_shader, read_all, read_one};
