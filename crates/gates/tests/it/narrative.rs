//! BLEU, and what counts as a sentence, a word and a syllable.

use provost_core::kpi::Kpi;
use provost_formats::Source;
use provost_gates::narrative::{difficulty, likeness};

pub(crate) fn bleu(text: &str, reference: &str) -> f64 {
    let [text, reference] = [text, reference].map(|it| Source::new("a.md", it.as_bytes()).unwrap());
    likeness(&[text], &reference).value.unwrap()
}

pub(crate) fn grade(path: &str, text: &str) -> Kpi {
    difficulty(&[Source::new(path, text.as_bytes()).unwrap()])
}

#[test]
fn bleu_by_hand() {
    for (text, score) in [
        ("The cat sat on the mat.", 1.0),
        ("\u{feff}The cat sat\r\non the mat .\r\n", 1.0),
        ("The cat sat on", (1.0 - 7.0 / 4.0_f64).exp()),
        ("The cat sat on a mat.", (6.0 / 7.0 * 4.0 / 6.0 * 2.0 / 5.0 * 1.0 / 4.0_f64).powf(0.25)),
        ("No word is the same, none", (1.0 / 7.0 / 12.0 / 20.0 / 32.0_f64).powf(0.25)),
        ("Nothing matches at all", 0.0),
        ("", 0.0),
    ] {
        assert!((bleu(text, "The cat sat on the mat.") - score).abs() < 1e-12, "{text}");
    }
}

#[test]
fn sentences_words_and_syllables() {
    for (text, [sentences, words, syllables]) in [
        ("The cat sat on the mat.", [1, 6, 6]),
        ("The Australian platypus is seemingly a hybrid.", [1, 7, 15]),
        ("Dr. Who ran, e.g. home. Why? \"Who knows.\" We do", [4, 10, 11]),
        ("Café, cafe\u{301}.", [1, 2, 4]),
        ("- one thing\n- two things\n  - three", [3, 5, 5]),
        ("A line that\nwraps, with **bold** words.", [1, 7, 7]),
    ] {
        let counts = format!("a.md: sentences {sentences}, words {words}, syllables {syllables}");
        assert_eq!(grade("a.md", text).detail, counts, "{text}");
    }
    let value = grade("a.md", "The cat sat on the mat.").value.unwrap();
    assert!((value - (0.39 * 6.0 + 11.8 - 15.59)).abs() < 1e-9);
}

#[test]
fn only_prose_counts() {
    #[rustfmt::skip]
    let cases = [
        ("a.md", "---\ntitle: X\n---\n# X\n\nThe [cat](X) sat `X`. ![X](X)\n\n```\nX\n\nX\n```\n\n    X\n\n| X |\n|---|\n| X |\n\n[a]: X\n"),
        ("a.md", "+++\r\ntitle = 'X'\r\n+++\r\n<!-- X -->\r\n\r\n<p class=X>The cat sat https://example.com/X</p>\r\n<pre>X</pre>"),
        ("a.mdx", "import X from 'X'\n\nThe cat sat."),
        ("a.rst", "X\n~~~\n\n.. code:: X\n\n   X\n\nThe `cat <X>`_ sat ``X`` :func:`X`::\n\n  X\n\n  X\n\n+---+\n| X |\n+---+\n"),
        ("a.adoc", "= X\n:toc: X\n\nThe cat sat.\n\n[source,X]\n----\nX\n----\n\n|===\n|X\n|===\n"),
    ];
    for (path, text) in cases {
        let kpi = grade(path, &text.replace('X', "internationalization"));
        assert_eq!(kpi.detail, format!("{path}: sentences 1, words 3, syllables 3"), "{text}");
    }
}

#[test]
fn no_prose_is_no_pass_and_hard_prose_is_shown() {
    let kpi = grade("a.md", "```\nAll is in code.\n```");
    assert_eq!((kpi.value, kpi.pass), (None, false));
    let kpi =
        grade("a.md", "# A\n\nGo.\nOrganizational interoperability necessitates documentation.");
    assert_eq!((kpi.pass, kpi.evidence.len(), kpi.evidence[0].line), (false, 1, Some(4)));
}
