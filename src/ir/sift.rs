//! Picks among instructions without a branch for each. Which ones are wanted is too irregular to be predicted.

/// Like [`Vec::retain`].
#[inline(always)]
pub fn sift<T: Copy>(values: &mut Vec<T>, mut stays: impl FnMut(T) -> bool) {
    let (all, mut kept) = (&mut values[..], 0);
    for index in 0..all.len() {
        all[kept] = all[index];
        kept += usize::from(stays(all[index]));
    }
    values.truncate(kept);
}
