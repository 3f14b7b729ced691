//! Text into the tokens of an uncased BERT model.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use provost_core::{Error, Result};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::store::seal::fingerprint;

/// The model was trained to take a longer word as unknown.
const LONGEST_WORD: usize = 100;

/// A row of the model's table of words.
pub(super) type Token = u32;

#[derive(Debug)]
pub(super) struct Vocabulary {
    /// By their fingerprints, since each question loads them all.
    pieces: FxHashMap<u64, Token>,
    start: Token,
    end: Token,
    unknown: Token,
}

impl Vocabulary {
    /// Reads `vocab.txt`, or `tokenizer.json` in a folder that has only that.
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let (list, json) = (folder.join("vocab.txt"), folder.join("tokenizer.json"));
        let is_json = !list.exists() && json.exists();
        let path = if is_json { json } else { list };
        let bad = |why: &dyn std::fmt::Display| {
            Error::input(format!("cannot read the model's vocabulary: {why}")).at(&path, None)
        };
        let text = fs::read_to_string(&path).map_err(|cause| bad(&cause))?;
        let text = text.trim_start_matches('\u{feff}');
        let pieces: FxHashMap<_, _> = if is_json {
            let pieces = pieces_of_json(text).map_err(|cause| bad(&cause))?;
            pieces.into_iter().map(|(piece, token)| (fingerprint(piece), token)).collect()
        } else {
            let lines: Vec<_> = text.lines().collect();
            lines.into_iter().map(fingerprint).zip(0..Token::MAX).collect()
        };
        let mark = |name: &str| {
            let token = pieces.get(&fingerprint(name)).copied();
            token.ok_or_else(|| bad(&format_args!("it has no {name}")))
        };
        Ok(Self { start: mark("[CLS]")?, end: mark("[SEP]")?, unknown: mark("[UNK]")?, pieces })
    }

    /// How many rows the model's table of words must have.
    pub(super) fn size(&self) -> usize {
        self.pieces.values().max().map_or(0, |last| *last as usize + 1)
    }

    /// The first `most` tokens of `text`, counting the marks of its start and end.
    pub(super) fn tokens(&self, text: &str, most: usize) -> Vec<Token> {
        let mut tokens = vec![self.start];
        let mut word = String::new();
        for letter in plain(text) {
            let stands_alone = stands_alone(letter);
            if stands_alone || letter.is_whitespace() {
                self.spell(&word, &mut tokens);
                word.clear();
            } else {
                word.push(letter);
            }
            if stands_alone {
                self.spell(letter.encode_utf8(&mut [0; 4]), &mut tokens);
            }
            if tokens.len() >= most {
                break;
            }
        }
        self.spell(&word, &mut tokens);
        tokens.truncate(most - 1);
        tokens.push(self.end);
        tokens
    }

    fn token(&self, piece: &str) -> Option<Token> {
        self.pieces.get(&fingerprint(piece)).copied()
    }

    /// Adds the longest piece that fits, again and again. A word with a gap is unknown as a whole.
    fn spell(&self, word: &str, tokens: &mut Vec<Token>) {
        if word.chars().nth(LONGEST_WORD).is_some() {
            return tokens.push(self.unknown);
        }
        let before = tokens.len();
        let (mut rest, mut prefix) = (word, "");
        while !rest.is_empty() {
            let mut piece = format!("{prefix}{rest}");
            while piece.len() > prefix.len() && self.token(&piece).is_none() {
                piece.pop();
            }
            let Some(token) = self.token(&piece).filter(|_| piece.len() > prefix.len()) else {
                tokens.truncate(before);
                return tokens.push(self.unknown);
            };
            tokens.push(token);
            rest = &rest[piece.len() - prefix.len()..];
            prefix = "##";
        }
    }
}

fn pieces_of_json(text: &str) -> serde_json::Result<HashMap<Box<str>, Token>> {
    #[derive(Deserialize)]
    struct Tokenizer {
        model: WordPiece,
    }
    #[derive(Deserialize)]
    struct WordPiece {
        vocab: HashMap<Box<str>, Token>,
    }
    Ok(serde_json::from_str::<Tokenizer>(text)?.model.vocab)
}

fn category(letter: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(letter)
}

/// In lower case, without accents and without what cannot be seen.
fn plain(text: &str) -> impl Iterator<Item = char> {
    let seen = text.chars().filter(|&letter| match letter {
        '\t' | '\n' | '\r' => true,
        char::REPLACEMENT_CHARACTER => false,
        _ => !GeneralCategoryGroup::Other.contains(category(letter)),
    });
    (DecomposingNormalizerBorrowed::new_nfd().normalize_iter(seen))
        .filter(|&letter| category(letter) != GeneralCategory::NonspacingMark)
        .flat_map(char::to_lowercase)
}

/// Each punctuation mark and each Han character is a word.
fn stands_alone(letter: char) -> bool {
    letter.is_ascii_punctuation()
        || GeneralCategoryGroup::Punctuation.contains(category(letter))
        || matches!(letter as u32, 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x2_0000..=0x2_fa1f)
}
