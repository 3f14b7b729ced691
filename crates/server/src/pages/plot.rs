//! Plots as SVG.
//!
//! Every place is a percentage of the plot's box, so a plot fills any width and its labels keep
//! their size. Colours come from classes in the stylesheet.

use std::fmt::Display;

use maud::{Markup, Render, html};

use super::parts::text;

/// The values along one axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    pub(super) fn new(low: f64, high: f64) -> Self {
        Self { low, high: if high > low { high } else { low + 1.0 } }
    }

    /// From zero to a round number that is at least `most`.
    pub(super) fn up_to(most: f64) -> Self {
        let step = Self::new(0.0, most).step();
        Self::new(0.0, (most / step - 1e-9).ceil() * step)
    }

    /// A few round values along it.
    pub(super) fn ticks(self) -> impl Iterator<Item = f64> {
        let step = self.step();
        let first = (self.low / step).ceil();
        let ticks = (0..12).map(move |index| (first + f64::from(index)) * step);
        ticks.take_while(move |tick| *tick <= self.high + step * 1e-6)
    }

    fn step(self) -> f64 {
        let rough = (self.high - self.low) / 5.0;
        let unit = 10_f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|times| times * unit);
        steps.find(|step| *step >= rough * (1.0 - 1e-9)).unwrap_or(10.0 * unit)
    }

    /// How far along `value` is, in percent. What is outside is at the edge.
    fn at(self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low) * 100.0).clamp(0.0, 100.0)
    }
}

/// A plot that is being drawn.
pub(super) struct Plot {
    /// What a reader who cannot see it is told.
    description: String,
    x: Scale,
    y: Scale,
    axes: Vec<Markup>,
    /// In a box of 100 by 100, which is stretched.
    shapes: Vec<Markup>,
    /// What must not be stretched.
    marks: Vec<Markup>,
}

impl Plot {
    /// One with lines across it at round values of `y`, which `unit` words.
    pub(super) fn new(description: String, x: Scale, y: Scale, unit: fn(f64) -> String) -> Self {
        let (axes, shapes, marks) = Default::default();
        let mut plot = Self { description, x, y, axes, shapes, marks };
        for tick in y.ticks() {
            let (_, y) = plot.place((0.0, tick));
            plot.axes.push(html! {
                line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                text.left x="-8" y=(y) { (unit(tick)) }
            });
        }
        plot
    }

    /// Words under a value of `x`.
    pub(super) fn label(&mut self, x: f64, words: impl Display) {
        let (is_last, (x, _)) = (self.x.at(x) > 95.0, self.place((x, 0.0)));
        self.axes.push(html! { text.under.last[is_last] x=(x) y="100%" dy="18" { (text(words)) } });
    }

    pub(super) fn line(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        self.shapes.push(html! { polyline.line.(class) points=(self.path(points)) {} });
    }

    /// A shape with these corners.
    pub(super) fn area(&mut self, class: &str, corners: impl IntoIterator<Item = (f64, f64)>) {
        self.shapes.push(html! { polygon.area.(class) points=(self.path(corners)) {} });
    }

    /// A line across it all, with words above.
    pub(super) fn rule(&mut self, class: &str, y: f64, words: impl Display) {
        let (_, y) = self.place((0.0, y));
        self.marks.push(html! {
            line.rule.(class) x1="0" x2="100%" y1=(y) y2=(y) {}
            text.rule.(class) x="4" y=(y) dy="-5" { (text(words)) }
        });
    }

    /// A point, with words for whoever points at it.
    pub(super) fn dot(&mut self, class: &str, point: (f64, f64), words: impl Display) {
        let (x, y) = self.place(point);
        self.marks
            .push(html! { circle.dot.(class) cx=(x) cy=(y) r="3.5" { title { (text(words)) } } });
    }

    fn place(&self, (x, y): (f64, f64)) -> (String, String) {
        (format!("{:.2}%", self.x.at(x)), format!("{:.2}%", 100.0 - self.y.at(y)))
    }

    fn path(&self, points: impl IntoIterator<Item = (f64, f64)>) -> String {
        let point = |(x, y)| format!("{:.2},{:.2}", self.x.at(x), 100.0 - self.y.at(y));
        points.into_iter().map(point).collect::<Vec<_>>().join(" ")
    }
}

impl Render for Plot {
    fn render(&self) -> Markup {
        html! {
            div.plot {
                svg role="img" aria-label=(text(&self.description)) {
                    @for part in &self.axes { (part) }
                    svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                        @for part in &self.shapes { (part) }
                    }
                    @for part in &self.marks { (part) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_ends_at_a_round_tick() {
        for (most, top, ticks) in
            [(0.0, 1.0, 6), (2.0, 2.0, 5), (0.37, 0.4, 5), (1234.0, 1500.0, 4)]
        {
            let scale = Scale::up_to(most);
            assert!((scale.high - top).abs() < 1e-9, "{most}: {scale:?}");
            assert_eq!(scale.ticks().count(), ticks, "{most}");
        }
    }
}
