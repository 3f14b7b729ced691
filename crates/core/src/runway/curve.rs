//! How a run's spend has grown, in a space that does not grow with the run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::money::Usd;

/// Thinning leaves no step higher than such a part of the spend, but for that of one call.
const PARTS: u64 = 100;

/// The spend after each call, with the time that the run had worked by then.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve(Vec<(Duration, Usd)>);

impl Curve {
    pub(crate) fn add(&mut self, worked: Duration, cost: Usd) {
        let spent = self.0.last().map_or(cost, |(_, before)| *before + cost);
        if self.0.len() as u64 >= 3 * PARTS {
            self.thin(Usd::from_nanos(spent.nanos().div_ceil(PARTS)));
        }
        self.0.push((worked, spent));
    }

    /// Drops each point whose neighbours are at most `step` apart.
    fn thin(&mut self, step: Usd) {
        for point in std::mem::take(&mut self.0) {
            if matches!(self.0[..], [.., (_, before), _] if point.1 - before <= step) {
                self.0.pop();
            }
            self.0.push(point);
        }
    }

    /// Its points, oldest first. The last one is exact.
    pub fn points(&self) -> &[(Duration, Usd)] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_stays_small_and_keeps_its_beginning() {
        let mut curve = Curve::default();
        (1..=100_000).for_each(|call| curve.add(Duration::from_secs(call), Usd::from_nanos(1000)));
        let points = curve.points();
        assert!(points.len() <= 300, "{}", points.len());
        assert_eq!(points.last().unwrap().1.nanos(), 100_000_000);
        assert!(points.iter().all(|(time, spent)| time.as_secs() * 1000 == spent.nanos()));
        assert!(points.windows(2).all(|pair| (pair[1].0 - pair[0].0).as_secs() <= 1000));
    }
}
