//! `provost demo`, as a new user sees it.

use provost_testkit::Repo;

use crate::user::User;

#[test]
fn tells_the_story_of_a_rejected_first_attempt() {
    let mut user = User::new(Repo::new());
    user.set("TMPDIR", user.file("tmp/keep", "").replace("/keep", ""));
    user.set("OPENAI_API_KEY", "a-key-that-must-stay-unused");
    let ran = user.provost(&["demo"]).exits(0);
    let filters = vec![
        (r"\S+/provost-demo-\w+", "[SAMPLE]"),
        (r"\b[0-9a-f]{10,12}\b", "[ID]"),
        (r"(?m)^ *(\d+m )?[\d.]+s +\$[\d.]+ ", ""),
        (r"spent \$0\.0\d+", "spent [CENTS]"),
        (r"· (\d+m )?[\d.]+s", "· [TIME]"),
    ];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(ran.stderr + &ran.stdout);
    });
}
