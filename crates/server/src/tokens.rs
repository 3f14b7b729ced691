//! Named tokens. The ledger keeps the hash of each, and never the token.

use jiff::Timestamp;
use provost_core::error::did_you_mean;
use provost_core::id::Digest;
use provost_core::{Doing, Error, Result};
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};

/// The variable that holds the token of whoever starts the server.
pub const TOKEN_VARIABLE: &str = "PROVOST_TOKEN";

const LONGEST_NAME: usize = 64;

/// Who holds a token, and what they may do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// What the record calls them.
    pub name: String,
    /// Whether they may only look.
    pub read_only: bool,
    /// When the token was made.
    pub since: Timestamp,
}

impl Record for Holder {
    const KIND: &str = "token";
}

impl Holder {
    /// Makes a token for `name`, and returns it.
    pub fn add(ledger: &mut Ledger, name: &str, read_only: bool) -> Result<String> {
        let is_plain = |it: char| it.is_alphanumeric() || "._-@".contains(it);
        if name.is_empty() || name.chars().count() > LONGEST_NAME || !name.chars().all(is_plain) {
            return Err(Error::input(format!("`{name}` cannot name a token"))
                .hint(format!("use up to {LONGEST_NAME} letters, digits and the signs . _ - @")));
        }
        if Self::all(ledger)?.iter().any(|it| it.name.eq_ignore_ascii_case(name)) {
            return Err(Error::input(format!("there is a token named `{name}` already"))
                .hint(format!("`provost token revoke {name}` ends it")));
        }
        let token = generate()?;
        let holder = Self { name: name.to_owned(), read_only, since: Timestamp::now() };
        ledger.revise(Digest::of(&token).as_str(), |slot| Ok(slot.replace(holder)))?;
        Ok(token)
    }

    /// Ends the token of `name`. A server refuses it from its next request on.
    pub fn revoke(ledger: &mut Ledger, name: &str) -> Result<()> {
        let all = ledger.records::<Self>("")?;
        let mut theirs = all.iter().filter(|it| it.1.name.eq_ignore_ascii_case(name)).peekable();
        if theirs.peek().is_none() {
            let hint = match all.is_empty() {
                true => "there are no named tokens".to_owned(),
                false => did_you_mean(name, all.iter().map(|it| it.1.name.as_str())),
            };
            return Err(Error::input(format!("there is no token named `{name}`")).hint(hint));
        }
        theirs
            .try_for_each(|(hash, _)| ledger.revise::<Self, _>(hash, |it| Ok(it.take())).map(drop))
    }

    /// All who hold one, oldest first.
    pub fn all(ledger: &Ledger) -> Result<Vec<Self>> {
        Ok(ledger.records("")?.into_iter().map(|(_, holder)| holder).collect())
    }
}

pub(crate) fn generate() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).doing("get random bytes")?;
    Ok(format!("pvt_{}", hex::encode(bytes)))
}
