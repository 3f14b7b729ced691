//! The AppArmor profile that lets a program make user namespaces, which Ubuntu asks for.

use std::path::Path;

/// The profile for the program at this path, on one line.
pub fn apparmor_profile(program: &Path) -> String {
    let mut pattern = String::new();
    for letter in program.to_string_lossy().chars() {
        pattern.extend(r#"\"*?[]{}^@"#.contains(letter).then_some('\\'));
        pattern.push(letter);
    }
    let name = name(program);
    format!("abi <abi/4.0>, profile {name} \"{pattern}\" flags=(unconfined) {{ userns, }}")
}

/// The commands that install it.
pub(crate) fn hint(program: &Path) -> String {
    let file = format!("/etc/apparmor.d/{}", name(program));
    let profile = apparmor_profile(program).replace('\'', r"'\''");
    format!(
        "AppArmor restricts user namespaces; allow them for this program alone:\n  \
         printf '%s\\n' '{profile}' | sudo tee {file}\n  sudo apparmor_parser -r {file}"
    )
}

/// Named after the path, as is AppArmor's custom, so that each copy of Provost keeps its own.
fn name(program: &Path) -> String {
    let path = program.to_string_lossy();
    let words = path.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_a_path_in_the_shell_and_in_the_profile() {
        let hint = hint(Path::new("/home/o'neil/[x] *y/.cargo/provost"));
        let (print, file) = hint.lines().nth(1).unwrap().split_once(" | sudo tee ").unwrap();
        let printed = std::process::Command::new("sh").args(["-c", print]).output().unwrap();
        assert_eq!(file, "/etc/apparmor.d/home.o.neil.x.y.cargo.provost");
        assert_eq!(
            String::from_utf8(printed.stdout).unwrap(),
            "abi <abi/4.0>, profile home.o.neil.x.y.cargo.provost \
             \"/home/o'neil/\\[x\\] \\*y/.cargo/provost\" flags=(unconfined) { userns, }\n"
        );
    }
}
