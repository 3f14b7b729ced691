//! Verifies the TODO lists of a plan file before anything is spent.

use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::id::LaneName;
use provost_core::lane::Lane;
use provost_core::plan::Plan;
use provost_core::spec::Revision;
use provost_formats::plan;

use super::rules::Rules;
use super::source::read_source;
use super::{Draft, Job, Request};

impl Draft {
    /// Refuses a plan with an item that its `base` does not bear out.
    pub(super) fn check_todos(
        &self,
        request: &Request,
        rules: &Rules,
        (plan, lanes): (&Plan, &BTreeMap<LaneName, Lane>),
        base: &Revision,
    ) -> Result<()> {
        let flaws = provost_gates::todo::check_plan(plan, lanes, &self.store, &base.tree)?;
        let Some(first) = flaws.first().map(|flaw| flaw.error.clone()) else { return Ok(()) };
        let Job::Plan(path) = &request.job else { return Err(first) };
        // Only the file knows the lines of its tasks.
        let (source, template) = (read_source(&request.dir, path)?, rules.template(request)?);
        let located = plan::read_and(&source, &template, &rules.lane_names(), |_| Err(flaws));
        Err(located.err().map_or(first, plan::as_one))
    }
}
