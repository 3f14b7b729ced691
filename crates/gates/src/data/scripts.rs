//! A tree's plain SQL files: which of them make the database, and in what order.

use super::database::Step;
use super::files;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    Schema,
    Migration,
    Seed,
    /// Perhaps a query, perhaps a migration with a name of its own.
    Unknown,
}

/// SQL files, in the order of their versions.
#[derive(Debug, Clone)]
pub(super) struct Scripts<'a>(Vec<(&'a str, Role)>);

impl<'a> Scripts<'a> {
    pub(super) fn among(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut scripts: Vec<_> =
            paths.into_iter().filter_map(|path| Some((path, role(path)?))).collect();
        scripts.sort_by_cached_key(|(path, _)| version(path));
        Self(scripts)
    }

    fn in_role(&self, role: Role) -> Vec<Step<'a>> {
        let paths = self.0.iter().filter(|(_, own)| *own == role);
        paths.map(|(path, _)| Step::Script(path)).collect()
    }

    /// The ways to make the tables, likeliest first. A schema beside migrations is either where
    /// those start from, or a dump of where they lead.
    pub(super) fn builds(&self) -> Vec<Vec<Step<'a>>> {
        let (schema, migrations) = (self.in_role(Role::Schema), self.in_role(Role::Migration));
        if schema.is_empty() || migrations.is_empty() {
            return vec![[schema, migrations].concat()];
        }
        vec![[&*schema, &*migrations].concat(), migrations, schema]
    }

    pub(super) fn seeds(&self) -> Vec<Step<'a>> {
        self.in_role(Role::Seed)
    }

    /// Of the files that a change wrote, those that take a database forward.
    pub(super) fn migrations(&self) -> Vec<Step<'a>> {
        let roles = [Role::Migration, Role::Schema, Role::Unknown].into_iter();
        roles.map(|role| self.in_role(role)).find(|steps| !steps.is_empty()).unwrap_or_default()
    }
}

/// Whether `step` describes a whole database, and no change to one.
pub(super) fn is_schema(step: &Step<'_>) -> bool {
    matches!(step, Step::Script(path) if role(path) == Some(Role::Schema))
}

/// `None` for a file that is never applied.
fn role(path: &str) -> Option<Role> {
    let path = path.to_lowercase();
    let undoes = pattern!(r"(^|[/._-])(down|undo|rollback|revert)(\.sql$|/)|(^|/)u\d[\d._]*__");
    if files::ending(&path) != "sql" || files::is_sample(&path) || undoes.is_match(&path) {
        return None;
    }
    let name = files::name(&path);
    Some(
        if pattern!(r"(^|/)(seeds?([/._-])|(sample_)?data\.sql$|fixtures\.sql$)").is_match(&path) {
            Role::Seed
        } else if pattern!(r"^(schema|structure|init|tables|create_tables)\.sql$").is_match(name) {
            Role::Schema
        } else if path.contains("migrat") || pattern!(r"^v?\d").is_match(name) {
            Role::Migration
        } else {
            Role::Unknown
        },
    )
}

/// A key by which `V2__b` comes after `V1__a` and before `V2.1__c` and `V10__d`.
fn version(path: &str) -> String {
    let path = path.to_lowercase().replace("__", " ");
    let padded = |number: &regex::Captures<'_>| format!("{:0>20}", &number[0]);
    // Flyway runs its repeatable migrations last.
    pattern!(r"\d+").replace_all(&path, padded).replace("/r ", "/~")
}

/// A script without the part that undoes it, as dbmate, goose and sql-migrate mark that.
pub(super) fn upward(sql: &str) -> &str {
    let marker = pattern!(r"(?im)^--[ \t]*(migrate:|\+goose |\+migrate )down\b");
    marker.find(sql).map_or(sql, |marker| &sql[..marker.start()])
}
