//! A plan as a graph, from left to right.
//!
//! A task's column is the length of the longest chain before it. An edge that skips columns gets
//! a gap in each, so that it passes behind no other task.

use std::collections::HashMap;

use maud::{Markup, html};
use provost_core::plan::Task;
use provost_core::summary::TaskSummary;

use super::View;
use super::tasks::anchor;
use crate::pages::parts::{Tone, card, clip, spaced, text};

const NODE: (f64, f64) = (132.0, 42.0);
/// Between columns, and between the things in one.
const GAP: (f64, f64) = (36.0, 10.0);
const MARGIN: f64 = 2.0;

/// The most tasks that are drawn.
const MOST_DRAWN: usize = 200;

/// The most columns that fit beside the spend.
const COLUMNS_BESIDE: usize = 3;

/// A place in a column: for the task itself, or for its edges to pass through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    task: usize,
    column: usize,
}

#[derive(Debug)]
struct Layout {
    /// For each task, those that it needs.
    needs: Vec<Vec<usize>>,
    /// For each task, its column.
    columns: Vec<usize>,
    /// The height of each slot's middle.
    middles: HashMap<Slot, f64>,
    size: (f64, f64),
}

impl Layout {
    /// `needs` has no cycle.
    fn of(needs: Vec<Vec<usize>>) -> Self {
        let mut columns = vec![0_usize; needs.len()];
        for _ in &needs {
            let after = |needed: &Vec<usize>| needed.iter().map(|&it| columns[it] + 1).max();
            let next: Vec<_> = needs.iter().map(|it| after(it).unwrap_or(0)).collect();
            if std::mem::replace(&mut columns, next) == columns {
                break;
            }
        }
        // The last column in which each task has a slot.
        let mut last = columns.clone();
        for (task, needed) in needs.iter().enumerate() {
            needed.iter().for_each(|&it| last[it] = last[it].max(columns[task].saturating_sub(1)));
        }

        let count = columns.iter().max().map_or(0, |most| most + 1);
        let (mut middles, mut tallest) = (HashMap::<Slot, f64>::new(), 0.0_f64);
        for column in 0..count {
            let is_own = |task: usize| columns[task] == column;
            // Each slot goes near the middle of those that lead to it.
            let pull = |task: usize| {
                let from =
                    if is_own(task) { &needs[task][..] } else { std::slice::from_ref(&task) };
                let before =
                    |&task: &usize| middles.get(&Slot { task, column: column.checked_sub(1)? });
                from.iter().filter_map(before).sum::<f64>() / from.len().max(1) as f64
            };
            let present = (0..needs.len()).filter(|&it| (columns[it]..=last[it]).contains(&column));
            let mut slots: Vec<_> = present.map(|task| (pull(task), task)).collect();
            slots.sort_by(|a, b| a.0.total_cmp(&b.0));
            let room = |task: usize| GAP.1 + if is_own(task) { NODE.1 } else { 0.0 };
            let height: f64 = slots.iter().map(|&(_, task)| room(task)).sum();
            let mut top = -height / 2.0;
            for (_, task) in slots {
                middles.insert(Slot { task, column }, top + room(task) / 2.0);
                top += room(task);
            }
            tallest = tallest.max(height);
        }
        middles.values_mut().for_each(|middle| *middle += tallest / 2.0);
        let size = (left(count) - GAP.0 + MARGIN, tallest);
        Self { needs, columns, middles, size }
    }

    fn middle(&self, task: usize, column: usize) -> f64 {
        self.middles.get(&Slot { task, column }).copied().unwrap_or_default()
    }

    /// The path of the edge from a task to one that needs it.
    fn edge(&self, from: usize, to: usize) -> String {
        let (first, last) = (self.columns[from], self.columns[to]);
        let mut y = self.middle(from, first);
        let mut path = format!("M{},{y}", left(first) + NODE.0);
        for column in first + 1..=last {
            let next = self.middle(if column == last { to } else { from }, column);
            let (x, bend) = (left(column), left(column) - GAP.0 / 2.0);
            path += &format!("H{}C{bend},{y} {bend},{next} {},{next}H{x}", x - GAP.0, x - 5.0);
            y = next;
        }
        path
    }
}

fn left(column: usize) -> f64 {
    MARGIN + column as f64 * (NODE.0 + GAP.0)
}

impl View<'_> {
    /// The tasks that are drawn, by their positions, and where. One task alone makes no graph.
    fn layout(&self) -> Option<(Vec<usize>, Layout)> {
        let drawn = Some(self.chosen(MOST_DRAWN)).filter(|drawn| drawn.len() > 1)?;
        let cards: Vec<&Task> = drawn.iter().map(|&at| &self.state.tasks[at].card).collect();
        let index: HashMap<_, _> = cards.iter().map(|card| &card.id).zip(0..).collect();
        let needs =
            |card: &&Task| card.deps.iter().filter_map(|id| index.get(id).copied()).collect();
        Some((drawn, Layout::of(cards.iter().map(needs).collect())))
    }

    /// Its card, and whether that needs the whole width of the page.
    pub(super) fn graph(&self) -> Option<(Markup, bool)> {
        let (drawn, layout) = self.layout()?;
        let body = html! {
            div.graph.scroll {
                svg width=(layout.size.0) height=(layout.size.1) role="group" aria-label="The tasks, each after those that it needs" {
                    marker #arrow viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" {
                        path d="M0,0L6,3L0,6Z" {}
                    }
                    @for (task, needed) in layout.needs.iter().enumerate() {
                        @for &from in needed { path d=(layout.edge(from, task)) marker-end="url(#arrow)" {} }
                    }
                    @for (task, &position) in drawn.iter().enumerate() {
                        @let column = layout.columns[task];
                        (node(&self.run.tasks[position], position, left(column), layout.middle(task, column)))
                    }
                }
            }
            @if drawn.len() < self.run.tasks.len() {
                p.faint { (drawn.len()) " of " (self.run.tasks.len()) " tasks, chosen by their need of attention." }
            }
        };
        Some((card("Graph", body), layout.columns.iter().any(|it| *it >= COLUMNS_BESIDE)))
    }
}

fn node(task: &TaskSummary, position: usize, x: f64, middle: f64) -> Markup {
    let step = task.step.as_ref().map(|step| format!(" · {step}")).unwrap_or_default();
    html! {
        a.(Tone::of_task(task.status).class()) id={ "node-" (position) } href={ "#" (anchor(position)) } {
            title { (text(&task.task_id)) ": " (clip(&task.goal, 200)) }
            rect x=(x) y=(middle - NODE.1 / 2.0) width=(NODE.0) height=(NODE.1) rx="6" {}
            text x=(x + 9.0) y=(middle - 3.0) { (clip(&task.task_id, 16)) }
            text x=(x + 9.0) y=(middle + 13.0) { (clip(spaced(task.status) + &step, 19)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_stands_after_all_that_it_needs_and_no_edge_passes_behind_one() {
        // The first needs the last two, and the second needs the third.
        let layout = Layout::of(vec![vec![1, 2], vec![2], vec![]]);
        assert_eq!(layout.columns, [2, 1, 0]);
        assert!((layout.middle(1, 1) - layout.middle(2, 1)).abs() > NODE.1 / 2.0);
        assert!(layout.middles.values().all(|middle| (0.0..layout.size.1).contains(middle)));
        assert_eq!(layout.edge(2, 0).matches('C').count(), 2);
    }
}
