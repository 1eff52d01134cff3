//! The places where two runs differ, and whether rounding can account for each.

use crate::semantics::{Address, Event, Marks, Program, Run, Space, Tracked, Writes, epsilon};

/// Inexact results may be this many steps apart even if no rounding was seen, since constants may have been folded.
const FREE_STEPS: f64 = 4.0;

/// A disturbed run that strays by this share of a difference accounts for it.
const NOISE_SHARE: f64 = 0.25;

/// One that strays by this many error bounds has taken some decision the other way, after which anything can follow.
const JUMP: f64 = 16.0;

/// See [`useful_bound`].
const LARGEST_BOUND: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
enum Site {
    /// The events themselves differ.
    Kind,
    Operand(usize),
    Cell(Space, Address, u8),
}

#[derive(Clone, Copy, Debug)]
pub enum Mismatch {
    /// The second run does not end.
    Endless,
    /// The second run goes further into an array of a buffer than the first, so perhaps past its end.
    Reach(Address),
    Event(AtEvent),
}

#[derive(Clone, Copy, Debug)]
pub struct AtEvent {
    lane: usize,
    index: usize,
    site: Site,
    want: Tracked,
    got: Tracked,
}

/// Everything that the first run defines and the second does differently.
pub fn mismatches(before: &Run, after: &Run, second: &Program) -> Vec<Mismatch> {
    if after.failure.is_some() && before.failure.is_none() {
        return vec![Mismatch::Endless];
    }
    let mut found = Vec::new();
    // A private array may be a copy of a buffer's, which is then rightly read in its place.
    let mut is_whole = before.failure.is_none() && !before.overran_private_array;
    for (lane, (old, new)) in before.invocations.iter().zip(&after.invocations).enumerate() {
        is_whole &= old.given_up().is_none();
        for (index, (old, new)) in old.events.iter().zip(&new.events).enumerate() {
            let mut note = |site, want, got| found.push(Mismatch::Event(AtEvent { lane, index, site, want, got }));
            if !is_same_kind(old, new) {
                note(Site::Kind, Tracked::default(), Tracked::default());
                break;
            }
            for site in sites(old, new, second) {
                if let Some((want, got)) = value_at(site, old, new).zip(value_at(site, new, old))
                    && !is_same(want, got)
                {
                    note(site, want, got);
                }
            }
        }
    }
    let further =
        after.reach.iter().filter(|(array, reach)| is_whole && before.reach.get(array).is_none_or(|old| old < reach));
    found.extend(further.map(|(&array, _)| array).min().map(Mismatch::Reach));
    found
}

fn is_same_kind(a: &Event, b: &Event) -> bool {
    (&a.label, a.place, a.operands.len()) == (&b.label, b.place, b.operands.len())
}

fn sites(old: &Event, new: &Event, second: &Program) -> Vec<Site> {
    let mut sites: Vec<_> = (0..old.operands.len()).map(Site::Operand).collect();
    for (writes, is_new) in
        old.writes.iter().map(|writes| (writes, false)).chain(new.writes.iter().map(|writes| (writes, true)))
    {
        for (address, value) in writes.new.sorted() {
            let is_listed =
                is_new && writes_to(old, writes.space).is_some_and(|old| old.new.get(address, value.bits).is_some());
            if !is_listed && (writes.space != Space::Shared || second.may_read(Space::Shared, address)) {
                sites.push(Site::Cell(writes.space, address, value.bits));
            }
        }
    }
    sites
}

fn writes_to(event: &Event, space: Space) -> Option<&Writes> {
    event.writes.iter().find(|writes| writes.space == space)
}

/// What an event leaves at a site. A place that only `other` writes keeps what `other` found there.
fn value_at(site: Site, event: &Event, other: &Event) -> Option<Tracked> {
    match site {
        Site::Kind => None,
        Site::Operand(index) => event.operands.get(index).copied(),
        Site::Cell(space, address, bits) => {
            let mut unwritten = |at, bits| match writes_to(other, space) {
                Some(writes) => writes.old.read(at, bits, &mut |_, bits| Tracked::undefined(bits)),
                None => Tracked::undefined(bits),
            };
            Some(match writes_to(event, space) {
                Some(writes) => writes.new.read(address, bits, &mut unwritten),
                None => unwritten(address, bits),
            })
        }
    }
}

/// Both as numbers, if either is known to be a float.
fn floats(a: Tracked, b: Tracked) -> Option<(f64, f64)> {
    ((a.marks | b.marks).contains(Marks::FLOAT) && a.bits == b.bits && a.bits >= 16)
        .then(|| (a.word().float(), b.word().float()))
}

/// A float's error bound, cut to a small share of its size or of 1. Past a steep function a bound can grow without
/// limit and would excuse anything, so disturbed runs must show that the error is really so large.
fn useful_bound(float: Tracked) -> f64 {
    let cap = if float.bits >= 16 { LARGEST_BOUND * float.word().float().abs().max(1.0) } else { 0.0 };
    f64::from(float.error).min(cap)
}

fn is_same(want: Tracked, got: Tracked) -> bool {
    let close = |(a, b): (f64, f64)| match want.marks {
        _ if a.is_nan() => b.is_nan(),
        marks if a == b => marks.contains(Marks::LOOSE_ZERO) || want.error > 0.0,
        marks => {
            marks.contains(Marks::INEXACT)
                && a.is_finite()
                && (a - b).abs() <= FREE_STEPS * epsilon(want.bits) * a.abs()
        }
    };
    !want.is_defined() || want.word() == got.word() || floats(want, got).is_some_and(close)
}

impl Mismatch {
    /// Whether two floats are close, or both next to nothing.
    pub fn is_slight(&self) -> bool {
        let Self::Event(AtEvent { want, got, .. }) = *self else { return false };
        floats(want, got).is_some_and(|(a, b)| (a - b).abs() <= (0.02 * a.abs()).max(1e-4))
    }

    pub fn is_within_bounds(&self) -> bool {
        let Self::Event(AtEvent { want, got, .. }) = *self else { return false };
        let is_within = |(a, b): (f64, f64)| match b.is_finite() {
            true => {
                a != b
                    && (a - b).abs()
                        <= 2.0 * useful_bound(want) + f64::from(got.error).min(16.0 * useful_bound(want).max(1e-5))
            }
            false => want.marks.contains(Marks::EXTREME),
        };
        want.marks.contains(Marks::INEXACT) && floats(want, got).is_some_and(is_within)
    }

    /// Whether the second shader rounds what the first computes exactly. Its own rounding is then no excuse.
    pub fn is_lost_exactness(&self) -> bool {
        let Self::Event(AtEvent { want, got, .. }) = *self else { return false };
        let is_rounded = |(a, b): (f64, f64)| {
            (a - b).abs() <= 2.0 * f64::from(got.error) && f64::from(got.error) <= useful_bound(got)
        };
        !want.marks.contains(Marks::INEXACT) && self.is_slight() && floats(want, got).is_some_and(is_rounded)
    }

    /// Whether the second shader has no number where the first has one, as when a guard is gone. Its own rounding is
    /// then no excuse.
    pub fn is_lost_number(&self) -> bool {
        let Self::Event(AtEvent { want, got, .. }) = *self else { return false };
        floats(want, got).is_some_and(|(a, b)| a.is_finite() && b.is_nan())
    }

    /// Whether disturbing the rounding of a run changes it in this place too, and by about as much.
    pub fn is_explained_by(&self, plain: &Run, noisy: &Run) -> bool {
        let at = match *self {
            Self::Endless => {
                return noisy.steps != plain.steps && plain.failure.is_none() || noisy.failure != plain.failure;
            }
            Self::Reach(array) => return noisy.reach.get(&array) != plain.reach.get(&array),
            Self::Event(at) => at,
        };
        let (calm, shaken) = (&plain.invocations[at.lane], &noisy.invocations[at.lane]);
        let goes_alike = shaken.events.len() > at.index
            && (0..=at.index).all(|index| is_same_kind(&calm.events[index], &shaken.events[index]));
        if !goes_alike || shaken.fate != calm.fate && shaken.given_up().is_some() {
            return true;
        }
        let (calm, shaken) = (&calm.events[at.index], &shaken.events[at.index]);
        let Some((old, new)) = value_at(at.site, calm, shaken).zip(value_at(at.site, shaken, calm)) else {
            return false;
        };
        if old.is_defined() != new.is_defined() {
            return true;
        }
        match floats(at.want, at.got).filter(|(want, got)| want != got) {
            Some((want, got)) if old.word() != new.word() => {
                let strayed = (old.word().float() - new.word().float()).abs();
                let step = epsilon(old.bits) * old.word().float().abs();
                let bound = useful_bound(old).max(useful_bound(new)) + step;
                !strayed.is_finite() || strayed > JUMP * bound || strayed + bound >= NOISE_SHARE * (want - got).abs()
            }
            _ => old.word() != new.word(),
        }
    }

    /// The runs must have named their places.
    pub fn describe(&self, before: &Run, after: &Run) -> String {
        let name = |address| before.names.get(&address).or(after.names.get(&address)).map_or("memory", String::as_str);
        let at = match *self {
            Self::Endless => return "the second shader does not end".into(),
            Self::Reach(array) => {
                return format!(
                    "the second shader goes further into {} than the first, perhaps past its end",
                    name(array)
                );
            }
            Self::Event(at) => at,
        };
        let [old, new] = [before, after].map(|run| {
            let event = &run.invocations[at.lane].events[at.index];
            event.place.map_or(event.label.clone(), |place| format!("{} on {}", event.label, name(place)))
        });
        let got = Tracked { marks: (at.got.marks - Marks::UNDEFINED) | (at.want.marks & Marks::FLOAT), ..at.got };
        let got = if at.got.is_junk() { at.got } else { got };
        let what = match at.site {
            Site::Kind => format!("`{old}` before, `{new}` after"),
            Site::Operand(index) => format!("operand {index} of `{old}` is {} before and {got} after", at.want),
            Site::Cell(_, address, _) => format!("at `{old}`, {} is {} before and {got} after", name(address), at.want),
        };
        format!("invocation {}: {what}", at.lane)
    }
}
