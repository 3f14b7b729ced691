//! Prints ratios beside their targets, a row as soon as it is known.

use crate::measure::Cost;

/// A table whose head has been printed.
pub(crate) struct Table {
    pub(crate) all_met: bool,
}

/// The bound that a figure must keep.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Table {
    /// A table without ratios, for [`Self::figure`] and [`Self::fact`].
    pub(crate) fn of_figures(title: &str, [ours, peer]: [&str; 2]) -> Self {
        println!("\n{title}\n{:34}{ours:>12}{peer:>12}  target", "");
        Self { all_met: true }
    }

    /// Judges `figure`, which the first cell shows.
    pub(crate) fn figure(&mut self, name: &str, cells: [String; 2], target: Target, figure: f64) {
        let (is_met, sign, bound) = match target {
            Target::AtLeast(least) => (figure >= least, ">=", least),
            Target::AtMost(most) => (figure <= most, "<=", most),
        };
        self.all_met &= is_met;
        let ([ours, peer], verdict) = (cells, if is_met { "met" } else { "MISSED" });
        let bound = (bound * 100.0).round() / 100.0;
        println!("  {name:32}{ours:>12}{peer:>12}  {sign} {bound:<4} {verdict}");
    }

    /// A row that has no target.
    pub(crate) fn fact(&self, name: &str, [ours, peer]: [String; 2]) {
        println!("  {name:32}{ours:>12}{peer:>12}");
    }

    pub(crate) fn begin(title: &str, [ours, peer]: [&str; 2]) -> Self {
        println!("\n{title}\n{:34}{ours:>12}{peer:>12}{:>8}{:>8}  target", "", "ratio", "(cpu)");
        Self { all_met: true }
    }

    /// Judges wall time. The ratio of processor time beside it suffers less from a busy machine.
    pub(crate) fn time(&mut self, name: &str, costs: [Cost; 2], most: f64) {
        let seconds = costs.map(|cost| cost.wall.as_secs_f64());
        let cpu = costs[0].cpu.div_duration_f64(costs[1].cpu);
        let cpu = if cpu.is_finite() { format!("{cpu:.2}") } else { String::new() };
        self.row(name, seconds.map(|s| format!("{s:.3} s")), seconds[0] / seconds[1], &cpu, most);
    }

    /// Judges wall time where processor time is not known.
    pub(crate) fn wall(&mut self, name: &str, costs: [Cost; 2], most: f64) {
        let millis = costs.map(|cost| cost.wall.as_secs_f64() * 1000.0);
        self.row(name, millis.map(|ms| format!("{ms:.1} ms")), millis[0] / millis[1], "", most);
    }

    pub(crate) fn memory(&mut self, name: &str, costs: [Cost; 2], most: f64) {
        let mib = costs.map(|cost| cost.peak_kib as f64 / 1024.0);
        self.row(name, mib.map(|mib| format!("{mib:.1} MiB")), mib[0] / mib[1], "", most);
    }

    /// Judges our figure by a target of its own, which `target` words.
    pub(crate) fn figures(&mut self, name: &str, figures: [f64; 2], target: &str, is_met: bool) {
        self.all_met &= is_met;
        let ([ours, peer], verdict) = (figures, if is_met { "met" } else { "MISSED" });
        let ratio = ours / peer;
        println!("  {name:32}{ours:>12.2}{peer:>12.2}{ratio:>8.2}{:8}  {target} {verdict}", "");
    }

    fn row(&mut self, name: &str, [ours, peer]: [String; 2], ratio: f64, cpu: &str, most: f64) {
        let is_met = ratio <= most;
        self.all_met &= is_met;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!("  {name:32}{ours:>12}{peer:>12}{ratio:>8.2}{cpu:>8}  <= {most:<4} {verdict}");
    }
}
