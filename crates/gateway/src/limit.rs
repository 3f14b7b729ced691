//! Tells a usage limit from a moment's throttling, and reads when it resets.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use provost_core::provider::UsageLimit;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::dialect::items;

/// Limits by the minute ask for no longer than this, and agents wait that out by themselves.
pub(crate) const BRIEF: Duration = Duration::from_secs(60);

/// After so many brief pauses with no reply between them, the provider's word is no good.
const MOST_SETBACKS: u32 = 3;

/// How providers and gateways say that the account has run dry.
const NO_QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "usage limit",
    "usage_limit_reached",
    "spend limit",
    "spend_limit",
    "billing_hard_limit",
    "budget_exceeded",
    "out of call volume quota",
    "token quota is exceeded",
];

/// Google's quotas by the day reset at midnight there, whatever delay the error suggests.
const PACIFIC: &str = "PST8PDT,M3.2.0,M11.1.0";

/// What an error reply says about calling again.
pub(crate) struct Verdict {
    /// How long the provider asks to be left alone.
    pub(crate) wait: Option<Duration>,
    pub(crate) no_quota: bool,
    /// Whether no call will work for longer than an agent should wait.
    pub(crate) is_limit: bool,
}

/// The brief pauses since the last reply, and when the latest of them ends.
#[derive(Default)]
pub(crate) struct Setbacks(Mutex<(u32, Timestamp)>);

impl Verdict {
    /// `text` is the body in small letters.
    pub(crate) fn of(status: StatusCode, headers: &HeaderMap, body: &Value, text: &str) -> Self {
        let is_throttled = status == StatusCode::TOO_MANY_REQUESTS;
        let no_quota = status == StatusCode::PAYMENT_REQUIRED
            || NO_QUOTA.iter().any(|phrase| text.contains(phrase))
            || header(headers, "x-amzn-errortype").is_some_and(|it| it.starts_with("ServiceQuota"));
        let error = &body["error"];
        let wait = (dated(text).or_else(|| googles_midnight(error)).map(until))
            .or_else(|| retry_after(headers))
            .or_else(|| in_body(error))
            .or_else(|| is_throttled.then(|| used_up(headers)).flatten());
        let is_long = wait.map_or_else(|| text.contains("per day"), |wait| wait > BRIEF);
        Self { wait, no_quota, is_limit: no_quota || (is_throttled && is_long) }
    }
}

impl Setbacks {
    /// Takes the reset out of a limit that keeps coming back right after it.
    pub(crate) fn temper(&self, limit: UsageLimit) -> UsageLimit {
        let Some(resets) = limit.resets.filter(|it| until(*it) <= BRIEF + Duration::from_secs(1))
        else {
            return limit;
        };
        let mut state = self.state();
        // Calls that were refused side by side count as one.
        if Timestamp::now() >= state.1 {
            *state = (state.0 + 1, resets);
        }
        UsageLimit { resets: (state.0 <= MOST_SETBACKS).then_some(resets), ..limit }
    }

    pub(crate) fn clear(&self) {
        self.state().0 = 0;
    }

    fn state(&self) -> MutexGuard<'_, (u32, Timestamp)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The first whole second at which `wait` is over, unless that is beyond the calendar.
pub(crate) fn after(wait: Duration) -> Option<Timestamp> {
    // A wait that was worked out from a time is a moment old, and should give that time back.
    let end = Timestamp::now().checked_add(wait).ok()?;
    Timestamp::from_second(end.as_second() + i64::from(end.subsec_millisecond() >= 50)).ok()
}

fn until(time: Timestamp) -> Duration {
    time.duration_since(Timestamp::now()).try_into().unwrap_or_default()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Anthropic's "You will regain access on 2026-04-01 at 00:00 UTC."
fn dated(text: &str) -> Option<Timestamp> {
    let (time, _) = text.split_once("regain access on ")?.1.split_once(" utc")?;
    TimeZone::UTC.to_timestamp(DateTime::strptime("%Y-%m-%d at %H:%M", time).ok()?).ok()
}

fn googles_midnight(error: &Value) -> Option<Timestamp> {
    let violations = items(&error["details"]).iter().flat_map(|it| items(&it["violations"]));
    violations.filter_map(|it| it["quotaId"].as_str()).find(|id| id.contains("PerDay"))?;
    let today = Timestamp::now().to_zoned_datetime(TimeZone::posix(PACIFIC).ok()?);
    Some(today.tomorrow().ok()?.start_of_day().ok()?.timestamp())
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let millis = header(headers, "retry-after-ms").and_then(|text| text.parse::<f64>().ok());
    (millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok()))
        .or_else(|| wait(header(headers, "retry-after")?))
}

/// OpenAI's `resets_at` and `resets_in_seconds`, and Google's `RetryInfo`.
fn in_body(error: &Value) -> Option<Duration> {
    let delays = items(&error["details"]).iter().map(|detail| &detail["retryDelay"]);
    let mut values = [&error["resets_at"], &error["resets_in_seconds"]].into_iter().chain(delays);
    values.find_map(|value| wait(value.to_string().trim_matches('"')))
}

/// The latest reset among the limits that the headers do not show to have room.
fn used_up(headers: &HeaderMap) -> Option<Duration> {
    let names = headers.keys().map(|name| name.as_str());
    let resets = names.filter(|name| name.contains("ratelimit") && name.contains("reset"));
    let is_used_up = |name: &&str| {
        let remaining = header(headers, &name.replace("reset", "remaining"));
        let status = header(headers, &name.replace("reset", "status"));
        remaining.is_none_or(|it| it == "0") && status.is_none_or(|it| it == "rejected")
    };
    resets.filter(is_used_up).filter_map(|name| wait(header(headers, name)?)).max()
}

/// A wait in any spelling that providers use: a span, or the time at which it ends.
fn wait(text: &str) -> Option<Duration> {
    if let Ok(number) = text.parse::<f64>() {
        // No limit lasts for 30 years, so a larger number is a Unix time.
        let millis = match number {
            ..1e9 => return Duration::try_from_secs_f64(number).ok(),
            1e9..1e12 => number * 1000.0,
            _ => number,
        };
        return Timestamp::from_millisecond(millis as i64).ok().map(until);
    }
    let http_date = || Timestamp::try_from(httpdate::parse_http_date(text).ok()?).ok();
    (text.parse().ok().or_else(http_date).map(until))
        .or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok())
}
