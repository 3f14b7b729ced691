//! The tables of a database, with their columns and numbers of rows.

use serde::{Deserialize, Serialize};

use super::Result;

/// A database that answers questions.
pub(super) trait Query {
    /// The rows that `statements` give, one after the other, as text.
    fn rows(&self, statements: &[String]) -> Result<Vec<Vec<String>>>;

    /// The statement that lists all columns, by table: the table's name, the same as SQL spells
    /// it, the column's name, and its type.
    fn columns(&self) -> &'static str;

    /// The statements that list what `table` holds against its own rules: a count, then in words.
    fn violations(&self, table: &Table) -> Vec<String>;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub(super) tables: Vec<Table>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Table {
    /// With its schema, in PostgreSQL.
    pub(super) name: String,
    pub(super) quoted: String,
    pub(super) columns: Vec<Column>,
    pub(super) rows: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) kind: String,
}

impl Census {
    pub(super) fn take(database: &dyn Query) -> Result<Self> {
        let mut tables: Vec<Table> = Vec::new();
        for row in database.rows(&[database.columns().to_owned()])? {
            let Ok([table, quoted, name, kind]) = <[String; 4]>::try_from(row) else { continue };
            let column = Column { name, kind };
            match tables.last_mut().filter(|last| last.quoted == quoted) {
                Some(last) => last.columns.push(column),
                None => tables.push(Table { name: table, quoted, columns: vec![column], rows: 0 }),
            }
        }
        let count = |table: &Table| format!("SELECT count(*) FROM {}", table.quoted);
        let counts = database.rows(&tables.iter().map(count).collect::<Vec<_>>())?;
        for (table, count) in tables.iter_mut().zip(counts.concat()) {
            table.rows = count.parse().unwrap_or_default();
        }
        Ok(Self { tables })
    }

    /// The table that a person means by `written`.
    pub(super) fn find(&self, written: &str) -> Option<&Table> {
        let exact = self.tables.iter().find(|table| table.name == written);
        exact.or_else(|| self.tables.iter().find(|table| table.answers_to(written)))
    }
}

impl Table {
    /// Whether it is `users` to one who wrote `Users`, `main.users` or `shop.public.users`.
    pub(super) fn answers_to(&self, written: &str) -> bool {
        let own = self.name.to_lowercase();
        let written = written.trim().replace(['"', '`'], "").to_lowercase();
        own == written
            || written.ends_with(&format!(".{own}"))
            || own.strip_prefix("public.") == Some(&written)
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.answers_to(name))
    }

    /// Whether a migration tool keeps its own records in it.
    pub(super) fn is_bookkeeping(&self) -> bool {
        pattern!(
            r"(?i)(^|[._])(migrations?(_lock)?|schema_(version|history)|alembic_version|goose_db_version|databasechangelog|sequelizemeta|django_content_type|auth_permission)$"
        )
        .is_match(&self.name)
    }
}

impl Column {
    pub(super) fn answers_to(&self, written: &str) -> bool {
        self.name.to_lowercase() == written.trim().to_lowercase()
    }
}

/// `name` as an identifier of SQL.
pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
