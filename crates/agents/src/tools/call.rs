//! What every use of a tool goes through, whoever calls it.

use provost_core::policy::Request;

use super::{Action, Context, Failure};
use crate::Stop;

/// Characters of a call's summary.
const LONGEST_SUMMARY: usize = 200;

/// The line by which the record knows a call, which has no action if its arguments are bad.
pub(crate) fn headline(action: Option<&dyn Action>) -> String {
    let words = action.map_or_else(|| "(a bad call)".to_owned(), Action::summary);
    let line = words.split_whitespace().collect::<Vec<_>>().join(" ");
    line.chars().filter(|c| !c.is_control()).take(LONGEST_SUMMARY).collect()
}

impl Context<'_> {
    /// Runs `action` if the policy lets it, and returns whether it worked, with the words for the
    /// model. Those have yet to be released.
    pub(crate) async fn perform(
        &self,
        tool_id: &str,
        action: Result<Box<dyn Action>, String>,
    ) -> Result<(bool, String), Stop> {
        let done = async {
            let action = action?;
            let (tool_id, summary) = (tool_id.to_owned(), action.summary());
            self.permit(Request::Tool { tool_id, summary }).await?;
            action.run(self).await
        };
        match done.await {
            Ok(text) => Ok((true, text)),
            Err(Failure::Error(text)) => Ok((false, text)),
            Err(Failure::Stop(stop)) => Err(stop),
        }
    }
}
