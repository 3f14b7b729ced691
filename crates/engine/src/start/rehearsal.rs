//! Starts the runs that the history must not learn from: a rehearsal, and the demo.

use provost_core::estimate::{Level, Workload};
use provost_core::rehearsal::{Rehearsal, Share, sample};
use provost_core::spec::{RunKind, RunSpec};
use provost_core::{Error, Result};

use super::{Draft, Job, Request};
use crate::{Driver, Engine};

/// What a draft is for.
#[derive(Debug, Clone, Copy)]
pub(super) enum Purpose {
    Work,
    Rehearsal(Share),
    Demo,
}

impl Engine {
    /// Checks a request for a task or a plan, and records the start of a run of a sample of it.
    pub async fn rehearse(&self, mut request: Request, share: Share) -> Result<Driver> {
        if let Job::Initiative(_) = request.job {
            let error = Error::input("an initiative has no tasks to rehearse yet");
            return Err(error.hint("`provost plan` makes a plan file of it"));
        }
        let (mut draft, start) = self.checked_draft(&request, Purpose::Rehearsal(share))?;
        // One command line serves for the rehearsal and for the run, which needs the name free.
        let kept = request.branch.take();
        draft.notices.extend(kept.map(|it| format!("the branch {it} is left for the run itself")));
        self.start_at(draft, start, request).await
    }

    /// As [`start`](Self::start), for a run whose model follows a script.
    pub async fn start_demo(&self, request: Request) -> Result<Driver> {
        let (draft, start) = self.checked_draft(&request, Purpose::Demo)?;
        self.start_at(draft, start, request).await
    }

    /// `spec`, which has the whole plan, as it serves the purpose of `draft`.
    pub(super) fn for_purpose(
        &self,
        draft: &Draft,
        spec: RunSpec,
        request: &Request,
    ) -> Result<RunSpec> {
        let share = match draft.purpose {
            Purpose::Work => return Ok(spec),
            Purpose::Demo => return Ok(RunSpec { kind: RunKind::Demo, ..spec }),
            Purpose::Rehearsal(share) => share,
        };
        let file = match &request.job {
            Job::Plan(path) => Some(request.dir.join(path).display().to_string()),
            _ => None,
        };
        let estimate = self.estimator(&spec)?.estimate(&Workload::of(&spec), Level::default());
        let plan = sample(&spec.plan, share);
        let rehearsal = Some(Box::new(Rehearsal { plan: spec.plan, file, share, estimate }));
        Ok(RunSpec { plan, kind: RunKind::Rehearsal, rehearsal, ..spec })
    }
}
