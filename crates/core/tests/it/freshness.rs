//! The rule for a stale index.

use std::time::Duration;

use provost_core::freshness::{Course, Criticality, STALE_AFTER};
use provost_core::plan::Task;
use serde_json::json;

#[test]
fn past_two_minutes_a_high_task_waits_and_a_low_one_goes_on() {
    let ms = Duration::from_millis;
    for (criticality, behind, course) in [
        (Criticality::Low, 0, Course::WaitFor(ms(120_000))),
        (Criticality::Low, 119_000, Course::WaitFor(ms(1_000))),
        (Criticality::Low, 120_000, Course::WaitFor(ms(0))),
        (Criticality::Low, 120_001, Course::GoOn),
        (Criticality::High, 0, Course::Wait),
        (Criticality::High, 120_001, Course::Wait),
    ] {
        assert_eq!(criticality.course(ms(behind), STALE_AFTER), course, "{behind} ms");
    }
}

#[test]
fn a_task_stored_without_a_criticality_is_low_and_keeps_its_form() {
    let stored =
        json!({"id": "a", "goal": "g", "lane": "L", "deps": [], "scope": [], "priority": 0.5});
    let task: Task = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(task.criticality, Criticality::Low);
    assert_eq!(serde_json::to_value(task).unwrap(), stored);
}
