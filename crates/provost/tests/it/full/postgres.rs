//! The data lanes on a real PostgreSQL server, which the gate starts in its sandbox.

use std::os::unix::process::CommandExt;
use std::process::Command;

use tempfile::TempDir;

use crate::gates_data::{ADD_EMAIL, EXPECTED, Gated, OF_SCHEMA, SETTINGS, USERS, load, migrate};
use crate::stage::owner;
use crate::user::Running;

const POSTGRES: (&str, &str) = (SETTINGS, "[gates]\ndatabase = 'postgres'\n");

#[test]
fn plain_migrations_are_applied_to_the_bases_rows() {
    let orders = "CREATE ROLE clerk; CREATE SCHEMA shop AUTHORIZATION clerk;
        CREATE TABLE shop.orders (id bigserial, at timestamptz, code varchar(8), tags text[]);
        INSERT INTO shop.orders (code) SELECT n::text FROM generate_series(1, 100) n;";
    let schemas = r#"{"tables": {
        "users": {"id": "int4", "name": "text", "email": "text"},
        "shop.orders": {"id": "bigint", "at": "TIMESTAMP WITH TIME ZONE", "code": "varchar(8)",
                        "tags": "text[]"}}}"#;
    let sql = format!("{USERS}{orders}");
    let user = owner(&[POSTGRES, (EXPECTED.0, schemas), ("migrations/1.sql", &sql)]);
    for (more, values, words) in [
        ("", [Some(0.0); 2], "104 rows in 3 tables"),
        (
            "ALTER TABLE shop.orders ALTER code TYPE varchar(9); DELETE FROM shop.orders WHERE id > 90;",
            [Some(1.0), Some(0.1)],
            "`character varying(9)` and not `varchar(8)`",
        ),
        ("DROP TABLE tags;", [Some(0.0), Some(1.0)], "public.tags was dropped"),
        ("ALTER TABLE users ALTER email SET NOT NULL;", [None; 2], "migrations/2.sql:2: "),
    ] {
        migrate(&user, &[("migrations/2.sql", &format!("{ADD_EMAIL}{more}"))])
            .has(values)
            .says(words);
    }
}

#[test]
fn a_loader_finds_the_server_by_its_variables() {
    let settings = format!(
        "{}migrate = 'psql -f schema.sql'\nload = 'psql $DATABASE_URL -f load.sql'\ntable = 'tags'",
        POSTGRES.1
    );
    let user = owner(&[(SETTINGS, &settings), ("schema.sql", USERS)]);
    load(&user, &[("load.sql", "INSERT INTO tags VALUES ('a'), (NULL), (''), ('b');")])
        .has([Some(0.0), Some(0.5)]);
    load(
        &user,
        &[("load.sql", "INSERT INTO users VALUES (1, 'a'); INSERT INTO tags VALUES ('a');")],
    )
    .has([Some(1.0), None])
    .says("duplicate key");
}

/// PostgreSQL refuses to run as root, and needs its user to have a name.
#[test]
fn the_server_starts_for_root_and_for_an_ordinary_user() {
    const NOBODY: u32 = 65534;
    let is_root = rustix::process::geteuid().is_root();
    for account in if is_root { vec![None, Some(NOBODY)] } else { vec![None] } {
        let mut user = owner(&[POSTGRES, EXPECTED, ("migrations/1.sql", USERS)]);
        let home = TempDir::new().unwrap();
        let at = |name: &str| home.path().join(name).display().to_string();
        user.env.retain(|name, _| !name.ends_with("_HOME") && !name.ends_with("_ROOT"));
        user.set("HOME", at(""));
        user.set("PROVOST_HOME", at("data"));
        user.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        // The build folder may lie where only root can go.
        let copy =
            Command::new("cp").args([env!("CARGO_BIN_EXE_provost"), &at("provost")]).status();
        assert!(copy.unwrap().success());
        let mut provost = user.program(&at("provost"));
        if let Some(id) = account {
            let mut chown = Command::new("chown");
            chown.args(["-R", &format!("{id}:{id}"), &at("")]).arg(user.repo.path().join(".."));
            assert!(chown.status().unwrap().success());
            provost.uid(id).gid(id);
        }
        let line = format!("echo '{ADD_EMAIL}' >migrations/2.sql");
        provost.args(["--json", "run", "Do", "--lane", "Data-Schema", "--command", &line]);
        let run = Running::of(&mut provost).wait().exits(0).json();
        Gated::of(&run, OF_SCHEMA).has([Some(0.0); 2]).says("4 rows");
    }
}
