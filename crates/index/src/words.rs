//! Text as the words that search matches.
//!
//! An identifier gives its parts and, if it has several, the whole. Case, underscores and common
//! English endings are dropped, so `QuerySet`, `query_set` and "querysets" all meet. A change here
//! changes what is stored.

use serde::{Deserialize, Serialize};

/// Longer runs of letters are digests and encoded data, which nobody types.
const LONGEST: usize = 120;

/// A word, as a hash of its stem that is the same on every machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Word(pub u32);

impl Word {
    fn of(lowercase: &[u8]) -> Self {
        // FNV-1a. A `y` hashes as an `i`, which joins "query" to "queries".
        let step = |hash: u32, &byte: &u8| {
            (hash ^ u32::from(if byte == b'y' { b'i' } else { byte })).wrapping_mul(0x0100_0193)
        };
        Self(stem(lowercase).iter().fold(0x811c_9dc5, step))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Upper,
    Lower,
    Digit,
    Underscore,
    /// Of a script that puts no spaces between words.
    Unspaced,
    Other,
}

impl Class {
    #[inline]
    fn of(letter: char) -> Self {
        match letter {
            'a'..='z' => Self::Lower,
            'A'..='Z' => Self::Upper,
            '0'..='9' => Self::Digit,
            '_' => Self::Underscore,
            '\0'..='\x7f' => Self::Other,
            '\u{e01}'..='\u{eff}'
            | '\u{3041}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7a3}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}' => Self::Unspaced,
            _ if letter.is_uppercase() => Self::Upper,
            _ if letter.is_alphanumeric() => Self::Lower,
            _ => Self::Other,
        }
    }
}

/// Calls `found` with each word of a text, in order.
pub fn each(text: &str, mut found: impl FnMut(Word)) {
    let mut name = Identifier::default();
    let (mut before, mut last, mut last_letter) = (Class::Other, Class::Other, ' ');
    let mut last_start = 0;
    for letter in text.chars() {
        let class = Class::of(letter);
        match (before, last, class) {
            (_, Class::Other, Class::Other) => continue,
            (_, _, Class::Other) => name.end(&mut found),
            (_, _, Class::Underscore) | (_, Class::Lower | Class::Digit, Class::Upper) => {
                name.end_part(name.letters.len(), &mut found);
            }
            // The last capital of `HTTPServer` opens the next part; that of `URLs` does not.
            (Class::Upper, Class::Upper, Class::Lower) if letter != 's' => {
                name.end_part(last_start, &mut found);
            }
            (_, _, Class::Unspaced) => {
                name.end(&mut found);
                found(Word(u32::from(letter).wrapping_mul(0x9e37_79b1)));
                if last == Class::Unspaced {
                    let pair = u32::from(last_letter).wrapping_mul(0x85eb_ca6b) ^ u32::from(letter);
                    found(Word(pair.wrapping_mul(0x9e37_79b1)));
                }
            }
            _ => {}
        }
        if matches!(class, Class::Upper | Class::Lower | Class::Digit) {
            last_start = name.letters.len();
            name.push(letter, class);
        }
        (before, last, last_letter) = (last, class, letter);
    }
    name.end(&mut found);
}

/// The identifier being read, in lower case and without underscores.
#[derive(Default)]
struct Identifier {
    letters: Vec<u8>,
    /// Where the part being read starts.
    part: usize,
    parts: usize,
}

impl Identifier {
    #[inline]
    fn push(&mut self, letter: char, class: Class) {
        if letter.is_ascii() {
            return self.letters.push(letter.to_ascii_lowercase() as u8);
        }
        let lower = if class == Class::Upper { letter.to_lowercase().next() } else { None };
        self.letters.extend(lower.unwrap_or(letter).encode_utf8(&mut [0; 4]).bytes());
    }

    #[inline]
    fn end_part(&mut self, end: usize, found: &mut impl FnMut(Word)) {
        if let Some(part @ [_, ..]) = self.letters.get(self.part..end) {
            if end <= LONGEST {
                found(Word::of(part));
            }
            self.part = end;
            self.parts += 1;
        }
    }

    #[inline]
    fn end(&mut self, found: &mut impl FnMut(Word)) {
        self.end_part(self.letters.len(), found);
        if self.parts > 1 && self.letters.len() <= LONGEST {
            found(Word::of(&self.letters));
        }
        self.letters.clear();
        (self.part, self.parts) = (0, 0);
    }
}

/// A word without its English endings. It need not be a word itself.
fn stem(word: &[u8]) -> &[u8] {
    let word = match word {
        [.., b's' | b'u' | b'i', b's'] => word,
        [rest @ .., b's'] if rest.len() >= 2 && word.len() > 3 => rest,
        _ => word,
    };
    let word = match word {
        [rest @ .., b'i', b'n', b'g'] | [rest @ .., b'e', b'd']
            if rest.len() >= 3 && rest.iter().any(|letter| b"aeiouy".contains(letter)) =>
        {
            rest
        }
        [.., b'z', b'a', b't', b'i', b'o', b'n'] => &word[..word.len() - "ation".len()],
        [rest @ .., b'i', b'o', b'n'] | [rest @ .., b'e' | b'o', b'r'] if rest.len() >= 5 => rest,
        [rest @ .., b'e'] if rest.len() >= 3 => rest,
        _ => word,
    };
    match word {
        [_, _, .., last, doubled] if last == doubled && last.is_ascii_lowercase() => {
            &word[..word.len() - 1]
        }
        _ => word,
    }
}
