//! What has no end, or only seems small, is refused where a file or a message is expected.

use std::fs::File;
use std::process::Command;

use provost_testkit::Repo;

use crate::user::User;

#[test]
fn endless_files_and_messages_are_refused() {
    let user = User::new(Repo::with(&[("a", "")]));
    let pipe = user.file("plan.json", "");
    std::fs::remove_file(&pipe).unwrap();
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    user.provost(&["check", &pipe]).exits(1).says("it is a pipe, and nothing writes to it");
    user.provost(&["check", "/dev/zero"]).exits(1).says("larger than 16 MiB");

    let mut mcp = user.program(env!("CARGO_BIN_EXE_provost"));
    let ended = mcp.arg("mcp").stdin(File::open("/dev/zero").unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(said.contains("an MCP message is larger than 16 MiB"), "{ended:?}");
    assert_eq!(ended.status.code(), Some(2));
}
