//! Finds who owns a folder in a `CODEOWNERS` file.

use provost_core::scope::Scope;

/// Where forges look for the file.
pub(super) const PLACES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// The owners of the last rule that covers all of `folder`.
pub(super) fn of(folder: &str, rules: &str) -> Option<String> {
    // A rule for some of its files, such as `*.md`, does not match this one.
    let any_file = format!("{folder}/-");
    let owners = rules.lines().rev().find_map(|line| {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let pattern = words.next()?.trim_end_matches('/');
        let depth = if pattern.contains('/') { "" } else { "**/" };
        let scope =
            Scope::try_from(vec![format!("{depth}{}", pattern.trim_start_matches('/'))]).ok()?;
        let covers = !scope.partition([any_file.trim_start_matches('/')]).0.is_empty();
        covers.then(|| words.collect::<Vec<_>>().join(" "))
    });
    owners.filter(|owners| !owners.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_rule_over_a_whole_folder_names_its_owner() {
        let rules =
            "# Owners\n* @all\n/core/ @core @lead # both\npay @pay\n*.md @docs\n/core/free\n";
        let owners =
            ["", "api", "core/agents", "core/pay", "core/free"].map(|it| super::of(it, rules));
        let wanted = [Some("@all"), Some("@all"), Some("@core @lead"), Some("@pay"), None];
        assert_eq!(owners.each_ref().map(Option::as_deref), wanted);
    }
}
