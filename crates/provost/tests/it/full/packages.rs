//! `scripts/release` on the program under test, and what its packages hold, in real shells.

use std::fs;
use std::path::Path;
use std::process::Command;

use provost_testkit::Repo;

use crate::project::root;
use crate::user::{Ran, Running, User};

const PROVOST: &str = env!("CARGO_BIN_EXE_provost");

/// Each prints what Tab offers for the line in `LINE`, given the script in `SCRIPT`.
const SHELLS: [(&str, &str); 3] = [
    (
        "bash",
        r#"source "$SCRIPT"; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
           _provost provost "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#,
    ),
    ("fish", r#"source $SCRIPT; complete --do-complete "$LINE""#),
    (
        "zsh",
        r#"zmodload zsh/zpty; zpty shell zsh -fi
           zpty -w shell 'autoload compinit; compinit -D -u; source $SCRIPT; provost() echo "<$@>"'
           zpty -w shell "$LINE"$'\t'; zpty -w shell exit; zpty -r shell"#,
    ),
];

#[track_caller]
fn shell(user: &User, folder: &Path, line: &str) -> Ran {
    Running::of(user.program("sh").current_dir(folder).args(["-ec", line])).wait().exits(0)
}

#[test]
fn the_packages_hold_a_working_program_with_its_pages_and_profile() {
    let (mut user, out) = (User::new(Repo::new()), tempfile::tempdir().unwrap());
    user.set("TMPDIR", out.path().to_str().unwrap());
    let mut release = Command::new(root().join("scripts/release"));
    Running::of(release.args(["--quick", "--binary", PROVOST, "--out"]).arg(out.path()))
        .wait()
        .exits(0);
    let sh = |line| shell(&user, out.path(), line);

    assert_eq!(sh("sha256sum --check SHA256SUMS").stdout.lines().count(), 2);
    sh("tar -tf provost-*.tar.gz").says("-linux/bin/provost\n").says("/LICENSE-MIT\n");
    sh("dpkg-deb --field *.deb Depends").says("libc6 (>= ").says("git (>= ");
    sh("dpkg-deb --raw-extract *.deb root; root/usr/bin/provost demo").says("completed");
    sh("zcat root/usr/share/doc/provost/THIRD-PARTY.gz").says("\nring 0.").says("\ntemporalio-sdk");
    sh(
        "cd root/usr/share; ls zsh/vendor-completions/_provost fish/*/provost.fish bash-*/*/provost",
    );

    let page = sh("MANWIDTH=100 man --warnings -M root/usr/share/man provost-index-search");
    assert_eq!(page.stderr, "");
    page.says("provost index search [OPTIONS] <TEXT>").says("--at").says("EXAMPLES");
    let commands = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    for command in commands.lines().filter_map(|line| line.strip_prefix("## ")) {
        let page = format!("root/usr/share/man/man1/{}.1.gz", command.replace(' ', "-"));
        assert!(out.path().join(page).exists(), "{command} has no page");
    }

    let profiles = |line| {
        let line = format!("export DPKG_ROOT=$PWD/root; {line}; find root -path '*.d/usr.bin.*'");
        shell(&user, out.path(), &line).stdout
    };
    assert_eq!(profiles("mkdir -p root/etc/apparmor.d/abi; root/DEBIAN/postinst configure"), "");
    assert_eq!(
        profiles("touch root/etc/apparmor.d/abi/4.0; root/DEBIAN/postinst triggered"),
        "root/etc/apparmor.d/usr.bin.provost\n"
    );
    assert_eq!(profiles("root/DEBIAN/postrm remove"), "");
}

#[test]
fn each_shell_completes_commands_options_and_values() {
    let mut user = User::new(Repo::new());
    user.set("HOME", user.repo.path().display().to_string());
    for (shell, program) in SHELLS {
        let script = user.file(shell, user.provost(&["completions", shell]).exits(0).stdout);
        for (line, offer) in [
            ("provost rehe", "rehearse"),
            ("provost index call", "callers"),
            ("provost run --on-viol", "--on-violation"),
            ("provost policy explain --ho", "--host"),
            ("provost export last --format ascii", "asciicast"),
        ] {
            let mut tab = user.program(shell);
            tab.args(["-c", program]).env("SCRIPT", &script).env("LINE", line);
            Running::of(&mut tab).wait().says(offer);
        }
    }
}
