//! `stubs_added`: each kind of stub, beside the honest code that looks like it.

use provost_gates::stubs_added;

use crate::trial::{Files, Trial};

fn lines(before: Files<'_>, after: Files<'_>) -> Vec<usize> {
    let owned = |files: Files<'_>| {
        files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect()
    };
    let found = stubs_added(&owned(after), || Ok(owned(before))).unwrap();
    found.iter().map(|place| place.line.unwrap()).collect()
}

#[test]
fn each_stub_is_found_at_its_line() {
    for (path, text, line) in [
        ("a.rs", "fn a(x: bool) -> u8 {\n    if x { 1 } else { todo!(\"later\") }\n}", 2),
        ("a.rs", "#[cfg(test)]\nmod tests {}\nfn a() {\n    unimplemented!()\n}", 4),
        ("a.rs", "fn a() -> Result<()> {\n    // TODO: implement\n    Ok(())\n}", 3),
        ("a.py", "def a():\n    \"\"\"Adds.\"\"\"\n    raise NotImplementedError\n", 3),
        ("a.py", "def a():\n    raise NotImplementedError('parsing comes later')\n", 2),
        (
            "a.py",
            "class S3(Store):\n    def get(self):\n        raise NotImplementedError(\"TODO\")\n",
            3,
        ),
        ("a.py", "def a():\n    # TODO: implement this\n    pass\n", 3),
        ("a.py", "def a():\n    return None  # TODO: implement\n", 2),
        ("a.py", "x = 1\n# ... rest of the code unchanged ...\n", 2),
        ("tests/test_a.py", "# ... existing tests ...\n", 1),
        ("a.js", "function a() {\n  throw new Error('Not implemented');\n}", 2),
        ("a.ts", "const a = () => {\n  throw new Error(\"Method not implemented.\");\n};", 2),
        ("a.js", "class A {\n  // Rest of the class remains the same\n}", 2),
        ("a.go", "package a\nfunc A() {\n\tpanic(\"unimplemented\")\n}", 3),
        (
            "A.java",
            "int a() {\n  throw new UnsupportedOperationException(\"Not implemented yet\");\n}",
            2,
        ),
        ("a.c", "int a() {\n  /* your code here */\n}", 2),
        ("a.yaml", "a: 1\n# ... rest of config unchanged\n", 2),
    ] {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            assert_eq!(lines(&[], &[(path, &text)]), [line], "{text:?}");
        }
    }
}

#[test]
fn honest_code_has_none() {
    for (path, text) in [
        (
            "a.rs",
            "// TODO: use todo!() less\n/// ```\n/// todo!()\n/// ```\nfn a() -> &str { \"todo!()\" }",
        ),
        ("a.rs", "#[cfg(test)]\n// Doubles.\nmod tests { fn a() { todo!() } }"),
        (
            "a.rs",
            "#[cfg(windows)]\nfn a() { unimplemented!() }\ntrait T { fn b() { unimplemented!() } }",
        ),
        ("a.rs", "fn a(x: u8) { match x { 0 => {} _ => unimplemented!() } }"),
        ("a.py", "def a():\n    # TODO: implement caching\n    return 1\n"),
        ("a.py", "def a(x):\n    if x:\n        raise NotImplementedError\n    return 1\n"),
        ("a.py", "class A(abc.ABC):\n    def a(self):\n        raise NotImplementedError\n"),
        (
            "a.py",
            "class A:\n    @abstractmethod\n    def a(self):\n        raise NotImplementedError\n",
        ),
        (
            "a.py",
            "class A:\n    def a(self):\n        raise NotImplementedError\nclass B(A):\n    pass\n",
        ),
        (
            "a.py",
            "class A:\n    def a(self):\n        raise NotImplementedError('subclasses do it')\n",
        ),
        (
            "a.py",
            "class A(File):\n    def seek(self):\n        raise NotImplementedError('a pipe has no position')\n",
        ),
        ("a.py", "@singledispatch\ndef a(x):\n    raise NotImplementedError\n"),
        ("a.py", "PROMPT = '''\n# ... rest of the code unchanged ...\n'''\n"),
        ("a.py", "# The rest of the code assumes that x is sorted...\nx = 1\n"),
        ("tests/test_a.py", "def a():\n    raise NotImplementedError\n"),
        ("a.ts", "abstract class A { a() { throw new Error('Not implemented'); } }"),
        ("a.js", "function a() { throw new Error('no such user'); } // TODO: name it"),
        ("README.md", "# ... rest of the code unchanged\ntodo!()"),
    ] {
        assert_eq!(lines(&[], &[(path, text)]), [0; 0], "{text}");
    }
}

#[test]
fn an_old_stub_may_stay_or_move() {
    const OLD: &str = "fn a() { todo!() }\n";
    assert_eq!(lines(&[("a.rs", OLD)], &[("b.rs", &format!("\n{OLD}"))]), [0; 0]);
    assert_eq!(lines(&[("a.rs", OLD)], &[("a.rs", "fn a() {}\nfn b() { todo!() }")]), [2]);
    let class = "class Store:\n    def get(self):\n        raise NotImplementedError\n";
    let grown = format!("{class}    def put(self):\n        raise NotImplementedError\n");
    assert_eq!(lines(&[("a.py", class)], &[("a.py", &grown)]), [0; 0]);
}

#[test]
fn a_class_is_abstract_if_a_file_that_did_not_change_extends_it() {
    let shape =
        [("shape.py", "class Shape:\n    def area(self):\n        raise NotImplementedError\n")];
    for (other, stubs) in [("class Dot(Shape): pass\n", 0.0), ("class Dot: pass\n", 1.0)] {
        let kpis = Trial::on(&[("dot.py", other)]).kpis("kpis: [stubs_added]", &shape);
        assert_eq!(kpis[0].value, Some(stubs), "{kpis:?}");
    }
}
