//! The statistics of a sample of changes.

use serde::Serialize;

/// Student's t at 97.5%, for 1 to 5 degrees of freedom. From there on the series is good to three decimals.
const SMALL_SAMPLE_T: [f64; 5] = [12.706_205, 4.302_653, 3.182_446, 2.776_445, 2.570_582];
/// The same for the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub median: f64,
}

impl Spread {
    pub fn of(mut sample: Vec<f64>) -> Option<Self> {
        sample.sort_by(f64::total_cmp);
        let (min, max) = (*sample.first()?, *sample.last()?);
        let median = sample[(sample.len() - 1) / 2].midpoint(sample[sample.len() / 2]);
        Some(Self { min, max, mean: mean(&sample), median })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The 95% confidence interval of the mean, for two values or more.
    pub fn of_mean(sample: &[f64]) -> Option<Self> {
        let freedom = sample.len().checked_sub(1).filter(|&freedom| freedom > 0)?;
        let mean = mean(sample);
        let variance = sample.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / freedom as f64;
        let margin = student_t(freedom) * (variance / sample.len() as f64).sqrt();
        Some(Self { low: mean - margin, high: mean + margin })
    }

    pub fn includes_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }
}

fn mean(sample: &[f64]) -> f64 {
    sample.iter().sum::<f64>() / sample.len() as f64
}

/// Beyond the table, Fisher's expansion in powers of 1 / freedom.
fn student_t(freedom: usize) -> f64 {
    let square = Z * Z;
    let terms = [
        1.0,
        (square + 1.0) / 4.0,
        ((5.0 * square + 16.0) * square + 3.0) / 96.0,
        (((3.0 * square + 19.0) * square + 17.0) * square - 15.0) / 384.0,
        ((((79.0 * square + 776.0) * square + 1482.0) * square - 1920.0) * square - 945.0) / 92160.0,
    ];
    let series = || Z * terms.iter().rev().fold(0.0, |sum, term| sum / freedom as f64 + term);
    SMALL_SAMPLE_T.get(freedom - 1).copied().unwrap_or_else(series)
}
