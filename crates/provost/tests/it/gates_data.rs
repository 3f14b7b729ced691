//! Data-Schema and Data-Loader, on real SQLite databases and files.

use serde_json::Value;

use crate::stage::owner;
use crate::user::User;

pub(crate) const USERS: &str = "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE tags (tag TEXT);
INSERT INTO users VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');\n";
pub(crate) const EXPECTED: (&str, &str) = (
    "expected_schema.json",
    r#"{"table_fq": "public.users", "schema": {"id": "int", "name": "text", "email": "text"}}"#,
);
pub(crate) const ADD_EMAIL: &str = "ALTER TABLE users ADD COLUMN email TEXT;\n";
pub(crate) const SETTINGS: &str = "provost.toml";

/// The two KPIs of a data lane.
#[derive(Debug)]
pub(crate) struct Gated([Value; 2]);

impl Gated {
    #[track_caller]
    pub(crate) fn of(run: &Value, names: [&str; 2]) -> Self {
        let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
        Self(names.map(|name| kpis.iter().find(|kpi| kpi["name"] == name).expect(name).clone()))
    }

    #[track_caller]
    pub(crate) fn has(self, values: [Option<f64>; 2]) -> Self {
        assert_eq!(self.0.each_ref().map(|kpi| kpi["value"].as_f64()), values, "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.0.iter().any(|kpi| kpi.to_string().contains(words)), "{words}: {self:#?}");
        self
    }
}

/// Gates a change that writes `files`. It must leave the user's own alone, and be accepted just
/// when both KPIs pass.
#[track_caller]
fn gate(user: &User, lane: &str, names: [&str; 2], files: &[(&str, &str)]) -> Gated {
    let write = |(path, text): &(&str, &str)| {
        format!("mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND\n")
    };
    gate_command(user, lane, names, &files.iter().map(write).collect::<String>())
}

#[track_caller]
fn gate_command(user: &User, lane: &str, names: [&str; 2], line: &str) -> Gated {
    let before = user.repo.fingerprint();
    let ran =
        user.provost(&["--json", "run", "Do", "--lane", lane, "--attempts=1", "--command", line]);
    assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
    let gated = Gated::of(&ran.json(), names);
    assert_eq!(user.repo.fingerprint(), before);
    ran.exits(gated.0.iter().any(|kpi| kpi["pass"] == false).into());
    gated
}

pub(crate) const OF_SCHEMA: [&str; 2] = ["schema_diff", "row_count_delta"];
const OF_LOADER: [&str; 2] = ["load_errors", "null_rate"];

#[track_caller]
pub(crate) fn migrate(user: &User, files: &[(&str, &str)]) -> Gated {
    gate(user, "Data-Schema", OF_SCHEMA, files)
}

#[track_caller]
pub(crate) fn load(user: &User, files: &[(&str, &str)]) -> Gated {
    gate(user, "Data-Loader", OF_LOADER, files)
}

/// An owner whose `app.db` holds [`USERS`].
fn with_database(files: &[(&str, &str)]) -> User {
    let user = owner(files);
    let made = user.program("sqlite3").args(["app.db", USERS]).status();
    assert!(made.expect("these tests need sqlite3").success());
    user.repo.commit_all("Add the database");
    user
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_migration_is_applied_to_a_copy_of_the_committed_database() {
    let user = with_database(&[EXPECTED, ("migrations/1_users.sql", USERS)]);
    let rebuild = "CREATE TABLE new AS SELECT * FROM users WHERE id > 1; DROP TABLE users;
                   ALTER TABLE new RENAME TO users;";
    for (more, values, words) in [
        ("", [0.0, 0.0], "4 rows in 2 tables"),
        ("ALTER TABLE tags RENAME TO labels;", [0.0, 0.0], "after migrations/2_email.sql"),
        ("-- migrate:down\nDROP TABLE users;", [0.0, 0.0], "as expected"),
        (rebuild, [0.0, 0.25], "users has 3 rows, and had 4"),
        ("DROP TABLE tags;", [0.0, 1.0], "tags was dropped"),
        ("DROP TABLE users;", [3.0, 1.0], "with its whole table"),
        ("ALTER TABLE users RENAME name TO nick;", [2.0, 0.0], "users.nick is extra"),
    ] {
        let up = ("migrations/2_email.sql", &*format!("{ADD_EMAIL}{more}"));
        let down = ("migrations/2_email.down.sql", "DROP TABLE users;");
        migrate(&user, &[up, down]).has(values.map(Some)).says(words);
    }
    let failing = "-- Needs a default.\nALTER TABLE users ADD COLUMN email TEXT NOT NULL;";
    migrate(&user, &[("migrations/2.sql", failing)]).has([None, None]).says("migrations/2.sql:2: ");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_change_cannot_set_its_own_bar() {
    let user = with_database(&[EXPECTED]);
    let sql = "ALTER TABLE users ADD COLUMN email BLOB; DELETE FROM users;";
    let schema = (EXPECTED.0, &*EXPECTED.1.replace("\"text\"}", "\"blob\"}"));
    let rows = ("expected_row_count.json", r#"{"table_fq": "users", "row_count": 0}"#);
    migrate(&user, &[("email.sql", sql), schema, rows])
        .has([Some(1.0), Some(1.0)])
        .says("`BLOB` and not `text`");

    let line = format!("echo '{ADD_EMAIL}' >1.sql; sqlite3 app.db <1.sql");
    gate_command(&user, "Data-Schema", OF_SCHEMA, &line).has([Some(0.0), Some(0.0)]);
    let line = format!("{line}; sqlite3 app.db 'DELETE FROM users WHERE id > 2'");
    gate_command(&user, "Data-Schema", OF_SCHEMA, &line).has([Some(0.0), Some(0.5)]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn without_a_database_one_is_made_from_the_bases_sql() {
    let schemas = "\u{feff}[{\"table_fq\": \"Users\", \"schema\": {\"ID\": \"INTEGER PRIMARY KEY\",\r
        \"name\": \"TEXT\", \"email\": \"TEXT\"}}, {\"table_fq\": \"tags\", \"schema\": {\"tag\": \"text\"}}]";
    let user = owner(&[
        ("db/expected_schema.json", schemas),
        ("db/expected_row_count.json", r#"{"table_fq": "tags", "row_count": 2}"#),
        ("db/V2__users.SQL", &format!("\u{feff}{}", USERS.replace('\n', "\r\n"))),
        ("db/V10__tag.sql", "INSERT INTO tags VALUES ('a');"),
        ("db/seed.sql", "INSERT INTO users (id, name) VALUES (5, 'e');"),
    ]);
    let tag = ("db/V12__tag.sql", "INSERT INTO tags VALUES ('b');");
    migrate(&user, &[("db/V11__email.sql", ADD_EMAIL), tag]).has([Some(0.0); 2]).says("7 rows");
    migrate(&user, &[("db/V11__email.sql", ADD_EMAIL)]).has([Some(0.0), Some(0.5)]);
    migrate(&user, &[("db/V10__tag.sql", ADD_EMAIL)]).has([Some(0.0), Some(1.0)]).says("made anew");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_projects_own_command_migrates_the_seeded_rows() {
    let tool = "import pathlib, os, sqlite3
db = sqlite3.connect(os.environ['DATABASE_URL'].removeprefix('sqlite:///'))
db.executescript('PRAGMA journal_mode=wal; CREATE TABLE IF NOT EXISTS schema_migrations (name TEXT)')
for step in sorted(pathlib.Path('steps').iterdir()):
    if not db.execute('SELECT 1 FROM schema_migrations WHERE name = ?', [step.name]).fetchone():
        db.executescript(f'{step.read_text()}; INSERT INTO schema_migrations VALUES ({step.name})')
os._exit(0)";
    let settings = r#"[gates]
database = "var/app.db"
migrate = "python3 migrate.py"
seed = "sqlite3 var/app.db \"INSERT INTO users VALUES (5, NULL)\"""#;
    let user = owner(&[EXPECTED, (SETTINGS, settings), ("migrate.py", tool), ("steps/1", USERS)]);
    migrate(&user, &[("steps/2", ADD_EMAIL)]).has([Some(0.0); 2]).says("5 rows");
    let lossy = format!("{ADD_EMAIL}DELETE FROM users WHERE name IS NULL;");
    migrate(&user, &[("steps/2", &lossy)]).has([Some(0.0), Some(0.2)]);
    migrate(&user, &[("steps/2", "ALTER TABLE people ADD x")]).has([None; 2]).says("no such table");
}

#[test]
fn a_command_that_works_only_once_starts_from_nothing() {
    let settings = "[gates]\nmigrate = 'cat migrations/*.sql | sqlite3 -bail app.db'";
    let user = owner(&[EXPECTED, (SETTINGS, settings), ("migrations/1.sql", USERS)]);
    migrate(&user, &[("migrations/2.sql", ADD_EMAIL)]).has([Some(0.0); 2]).says("on an empty");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_missing_or_bad_input_is_named() {
    let change = [("migrations/2.sql", ADD_EMAIL)];
    migrate(&owner(&[]), &[("notes.txt", "x")]).has([None; 2]).says("set `database` and `migrate`");
    migrate(&with_database(&[]), &change).has([None, Some(0.0)]).says("set `expected_schema`");
    migrate(&with_database(&[(EXPECTED.0, "{\n\"users\": }")]), &change)
        .has([None, Some(0.0)])
        .says("expected_schema.json:2: not JSON");
    let user = owner(&[(SETTINGS, "[gates]\ndatabase = '../app.db'")]);
    migrate(&user, &change).has([None; 2]).says("never on a live database");
    load(&owner(&[]), &[("load.py", "pass")]).has([None; 2]).says("set `load`");
}

#[test]
fn the_data_files_of_a_change_are_counted() {
    let user = owner(&[("raw.csv", "id,name\n1\n")]);
    let sample = ("tests/broken.csv", "id,name\n1");
    load(&user, &[("out/a.CSV", "id;name\r\n1;a\r"), sample]).has([Some(0.0); 2]);
    load(&user, &[("a.csv", "id,name\n1,\n2"), ("b.jsonl", r#"{"id": 1, "name": "a"}"#)])
        .has([Some(1.0), Some(0.25)])
        .says("a.csv:3: 1 field")
        .says("name is empty in 1 of 1 row");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_loaders_files_are_counted_after_it_has_run() {
    for loaded in ["", "loaded = ['out']", "loaded = ['out/*.csv']"] {
        let settings = format!("[gates]\nload = 'mkdir out; sh load.sh >out/A.CSV'\n{loaded}");
        let user =
            owner(&[(SETTINGS, &settings), (".gitignore", "out\n"), ("raw.csv", "a,b\n1\n")]);
        load(&user, &[("load.sh", "echo a,b; echo 1,2")]).has([Some(0.0); 2]).says("out/A.CSV");
        load(&user, &[("load.sh", "echo a,b")]).has([Some(1.0), None]).says("no row was loaded");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_loaded_table_is_counted() {
    let settings = "[gates]\nload = 'sqlite3 -bail app.db <load.sql'\ntable = 'orders'";
    let rows = ("expected_row_count.json", r#"{"orders": 2}"#);
    let user = with_database(&[(SETTINGS, settings), rows]);
    for (rows, values, words) in [
        ("(1, 5), (2, 6)", [Some(0.0), Some(0.0)], "2 rows in app.db"),
        ("(1, ''), (2, NULL)", [Some(0.0), Some(0.5)], "orders.total is empty in 2 of 2 rows"),
        ("(1, 'five'), (9, 6)", [Some(2.0), Some(0.0)], "a foreign key that is not in users"),
        ("(1, 5)", [Some(1.0), Some(0.0)], "expected_row_count.json says 2"),
        ("(1, 5), (2, 6); SELECT 'load_errors: 3'", [Some(3.0), Some(0.0)], "reports 3 errors"),
        ("(1, 5, 6)", [Some(1.0), None], "`load` failed"),
    ] {
        let sql = format!(
            "CREATE TABLE orders (buyer INT REFERENCES users, total REAL);
             INSERT INTO orders VALUES {rows};"
        );
        load(&user, &[("load.sql", &sql)]).has(values).says(words);
    }
}

#[test]
fn with_no_table_named_only_those_that_the_loader_fills_count() {
    let user = with_database(&[(SETTINGS, "[gates]\nload = 'sh load.sh'")]);
    let line = r#"sqlite3 app.db "INSERT INTO tags VALUES ('a'), (NULL)""#;
    load(&user, &[("load.sh", line)]).has([Some(0.0), Some(0.5)]).says("2 rows in app.db");
    load(&user, &[("load.sh", "true")]).has([None; 2]).says("no loaded data");
}
