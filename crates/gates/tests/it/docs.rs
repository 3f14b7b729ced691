//! `docs check` on one small project, with one page after another.

use std::collections::BTreeMap;

use provost_gates::docs::{Project, Report, Template, check};

const KERNEL: &str = r#""""Once had old_dispatch()."""
import os
from pydantic import BaseModel

class Base:
    def close(self): ...

class Kernel(Base):
    def __init__(self):
        self.queue = []

    async def execute(
        self,
        task: Task,  # what to do, (if anything)
        retries: int = 3,
        label: Optional[str] = 'a, b',
    ) -> dict[str, Any]:
        # APP_OLD_LIMIT is gone.
        return os.getenv("APP_TIMEOUT", "30"), open("state/last.json")

class Task(BaseModel):
    goal: str

def make_kernel(name, size=1):
    return os.environ.get("APP_ENABLE_CACHE"), os.environ["HOME"]
"#;
const RUST: &str =
    "pub fn split_at<'a>(text: &'a str, map: HashMap<u8, &'a str>) -> Option<&'a str> { None }";
const NO_SECTIONS: &str = "sections:\n  testing:\n    required: false\n";

fn project(files: &[(&str, &str)]) -> Project {
    let files = BTreeMap::from_iter(files.iter().copied());
    let paths = files.keys().map(|path| path.to_string()).collect();
    Project::read(paths, |path| Some(files[path].into()))
}

/// The report on the small project, with `files` laid over it.
fn checked(files: &[(&str, &str)]) -> Report {
    let base = [
        ("README.md", "# App"),
        ("README.meta.yaml", NO_SECTIONS),
        (".gitignore", "/build\n*.local.toml\n"),
        ("app/kernel.py", KERNEL),
        ("app/text.rs", RUST),
        ("docs/settings.md", "# Settings\n## Time-outs & more\n`APP_TIMEOUT`, `APP_ENABLE_CACHE`"),
        ("tests/test_kernel.py", "def test_runs(): stale_helper(os.getenv('TEST_DATABASE'))"),
    ];
    let project = project(&[&base, files].concat());
    let paths = Vec::from_iter(project.paths().map(str::to_owned));
    let sources = paths.iter().filter(|path| provost_formats::contract::is_source(path));
    let sources = sources.map(|path| (path.clone(), project.text(path).unwrap().into()));
    let found = provost_formats::contract::read(&paths, sources.collect());
    assert_eq!(found.problems, []);
    check(&project, &found.contracts)
}

fn told(faults: &[provost_core::Error]) -> Vec<String> {
    faults.iter().map(|it| format!("{}: {it}", it.place.as_ref().unwrap())).collect()
}

#[test]
fn what_is_true_or_is_not_of_the_project_passes() {
    for text in [
        "`app/kernel.py`, `/app/kernel.py:12`, `kernel.py`, `app/`, `app/*.py`, `*_router.py`",
        "`tests/test_kernel.py::test_runs`, `test_runs`, `build/out.json`, `my.local.toml`",
        "`state/last.json`, `application/json`, `/api/v1/tasks`, `~/.config/app.toml`, `/etc/app.conf`",
        "[a](docs/settings.md#time-outs--more) [b](/docs) [c](#app) [d](app/kernel.py#L3)",
        "[a](https://example.com/x.md) <a@example.com> [b](../../issues) [c](docs/settings)",
        "`Kernel`, `Kernel.execute()`, `Kernel.close()`, `Kernel.queue`, `app.kernel.Kernel`",
        "`asyncio.gather()`, `os.path.join(a, b)`, `ValueError`, `Task.goal`, `app.kernel`",
        "`make_kernel(name)`, `make_kernel('a', 2)`, `make_kernel(...)`, `make_kernel(name, size=5)`",
        "`Kernel.execute(task: app.Task, retries: int = 3, label: str | None = \"a, b\") -> Dict`",
        "`fn split_at(text: &'a str, map: HashMap<u8, &'a str>) -> Option<&'a str>`",
        "## API\n```python\nclass Kernel:\n    async def execute(self, task, ...): ...\n```",
        "## API\n```python\nfrom app.kernel import Kernel\ndef my_handler(event):\n    return 1\n```",
        "`APP_TIMEOUT=5`, `APP_ENABLE_*`, `PATH`, `RUST_LOG`, `TEST_DATABASE`, `YOUR_KEY`",
        "```sh\nOUT_FILE=a\ncat $OUT_FILE > app/new.txt\npytest tests/test_kernel.py\n```",
        "## Roadmap\n`app/later.py`, `later_on()`",
        "<!-- docs-check: ignore app/theirs.py THEIR_* -->\n`app/theirs.py`, `THEIR_TOKEN`",
    ] {
        let report = checked(&[("README.md", &format!("# App\n\n{text}"))]);
        assert_eq!(told(&[report.problems, report.warnings].concat()), [""; 0], "{text}");
    }
}

#[test]
fn each_false_claim_of_a_contract_is_one_problem_at_its_line() {
    for (text, line, words) in [
        ("`app/gone.py`", 3, "the path `app/gone.py` does not exist"),
        ("`gone.py`", 3, "the path `gone.py`"),
        ("`app/gone/`", 3, "the path `app/gone/`"),
        ("`app/*.go`", 3, "the path `app/*.go`"),
        ("```\napp/\n├── kernel.py\n└── gone.py  # old\n```", 6, "the path `gone.py`"),
        ("```sh\npython app/gone.py\n```", 4, "the path `app/gone.py`"),
        ("[a](docs/Settings.md)", 3, "`docs/Settings.md` leads nowhere"),
        ("<img src=\"logo.png\">", 3, "`logo.png` leads nowhere"),
        ("[a](docs/settings.md#ports)", 3, "names no heading of docs/settings.md"),
        ("`old_dispatch()`", 3, "`old_dispatch` is not in the code"),
        ("`stale_helper`", 3, "`stale_helper` is not in the code"),
        ("`TaskQueue`", 3, "`TaskQueue` is not in the code"),
        ("## Key Components\n`Scheduler`", 4, "`Scheduler` is not in the code"),
        ("`Kernel.goal`", 3, "`Kernel` has no `goal`"),
        ("`app.kernel.boot()`", 3, "`app.kernel.boot` is not in the code"),
        ("```python\nfrom app.kernel import Kernel, Gone\n```", 4, "imports `Gone`"),
        ("`make_kernel(title)`", 3, "has no parameter `title`"),
        ("`make_kernel(size, name)`", 3, "in another order"),
        ("`Kernel.execute(retries: int)`", 3, "also takes `task`"),
        ("`Kernel.execute(task: str)`", 3, "takes `task` as `Task`, not `str`"),
        ("`Kernel.execute(task, ...) -> bool`", 3, "returns `dict[str, Any]`, not `bool`"),
        ("## API\n```python\ndef make_kernel(name, size=2): ...\n```", 5, "the default `1`"),
        ("`split_at(text: &'a str, limit: u8)`", 3, "has no parameter `limit`"),
        ("`APP_OLD_LIMIT`", 3, "no code reads the variable `APP_OLD_LIMIT`"),
        ("Set APP_ENABLE_TURBO.", 3, "no code reads the feature flag `APP_ENABLE_TURBO`"),
        ("```sh\nexport QUEUE_URL=x\n```", 4, "no code reads the variable `QUEUE_URL`"),
    ] {
        let clean = format!("# App\n\n{text}\n");
        for readme in [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean] {
            let found = told(&checked(&[("README.md", &readme)]).problems);
            let is_it =
                |it: &str| it.starts_with(&format!("README.md:{line}: ")) && it.contains(words);
            assert!(matches!(found.as_slice(), [only] if is_it(only)), "{text}: {found:?}");
        }
    }
}

#[test]
fn another_page_may_speak_of_the_readers_own_code() {
    let page = "`settings.py`, `MyModel`, `THEIR_KEY`\n\n`handle()`\n\n`app/gone.py`, `APP_PORT`";
    let report = checked(&[("docs/guide.md", page), ("docs/changelog.md", "`app/old.py`")]);
    assert_eq!(told(&report.warnings), ["docs/guide.md:3: `handle` is not in the code"]);
    let problems = [
        "docs/guide.md:5: the path `app/gone.py` does not exist",
        "docs/guide.md:5: no code reads the variable `APP_PORT`",
    ];
    assert_eq!(told(&report.problems), problems);
}

#[test]
fn a_users_guide_raises_no_alarm_over_what_its_examples_and_ci_set() {
    let guide =
        "Set `APP_KEY`.\n```python\nos.environ['APP_KEY']\n```\nSave it as `.github/app.yml`.";
    let code = "os.getenv('GITHUB_SHA'), os.getenv('CI_JOB_ID')";
    let files = [("docs/guide.md", guide), (".github/ci.yml", ""), ("app/ci.py", code)];
    let report = checked(&files);
    assert_eq!(told(&[report.problems, report.warnings].concat()), [""; 0]);

    let guide = "Call their `instrument()`, then see `app/gone.py`.";
    let report =
        check(&project(&[("docs/guide.md", guide), ("app/a.py", "")]), &Default::default());
    let problem = "docs/guide.md:1: the path `app/gone.py` does not exist";
    assert_eq!(told(&[report.problems, report.warnings].concat()), [problem]);
}

#[test]
fn variables_and_flags_are_found_however_a_language_reads_them() {
    let settings = "class S(BaseSettings):\n    model_config = C(env_prefix='P_')\n    port: int = 1\n    \
                    url: str = Field(\n        alias='DB_URL',\n    )\n";
    for (path, code, names) in [
        ("a.py", "os.getenv(\n  'A_B')\nos.environ['SET'] = '1'\n# os.getenv('OLD')", "A_B"),
        (
            "a.py",
            "KEY = 'A_B'\nos.environ[KEY]\nif 'C_D' in os.environ: flag('X_ENABLE_Y')",
            "A_B C_D X_ENABLE_Y",
        ),
        ("a.py", settings, "DB_URL P_PORT"),
        ("a.rs", "env::var(\"A_B\");\n#[cfg(test)]\nmod tests {\n env::var(\"T_T\");\n}", "A_B"),
        ("a.ts", "process.env.A_B == 1;\nconst { C_D, PORT } = process.env;", "A_B C_D PORT"),
        ("a.go", "os.LookupEnv(\"A_B\"); os.Getenv(\"HOME\")", "A_B"),
        ("A.java", "System.getenv(\"A_B\")", "A_B"),
        ("tests/a.py", "os.getenv('A_B')", ""),
    ] {
        let found = project(&[(path, code)]).variables("").into_iter().map(|it| it.name);
        assert_eq!(Vec::from_iter(found).join(" "), names, "{code}");
    }
    let code = "import os\nos.getenv('APP_ENABLE_NEW')\nos.getenv('APP_LISTED')";
    let report = checked(&[("app/new.py", code), (".env.example", "APP_LISTED=1")]);
    let problem =
        "app/new.py:2: the code reads the feature flag `APP_ENABLE_NEW`, which no page names";
    assert_eq!(told(&report.problems), [problem]);
    assert!(told(&report.warnings)[0].contains("`APP_LISTED`, which only an example file names"));
}

#[test]
fn each_language_has_its_own_way_to_say_public() {
    for (path, code, names) in [
        (
            "a.py",
            "log = 1\nMAX = 2\ndef _a(): ...\nclass B:\n  def c(self):\n    def d(): ...",
            "MAX B B.c",
        ),
        ("a.py", "__all__ = ['a']\ndef a(): ...\ndef b(): ...", "a"),
        ("_a.py", "def a(): ...", ""),
        ("a.rs", "pub fn a() {}\npub(crate) fn b() {}\npub trait C {\nfn d();\n}", "a C C.d"),
        ("a.go", "package a\nfunc A() {}\nfunc b() {}", "A"),
        (
            "a.ts",
            "export class A {\nb() {}\nprivate c() {}\n}\nfunction d() {}\nfunction e() {}\nexport { e }",
            "A A.b e",
        ),
        ("A.java", "public class A {\npublic void b() {}\nvoid c() {}\n}", "A A.b"),
    ] {
        let found = project(&[(path, code)]).api("").into_iter().map(|it| it.name);
        assert_eq!(Vec::from_iter(found).join(" "), names, "{code}");
    }
}

#[test]
fn every_section_of_a_template_is_required_and_must_say_something() {
    for (template, kind, readme) in [
        (Template::Root, "root_readme", "README.md"),
        (Template::Subsystem, "subsystemreadme", "app/README.md"),
        (Template::Component, "component_readme", "app/README.md"),
    ] {
        let (meta, kind) = (readme.replace(".md", ".meta.yaml"), format!("type: {kind}"));
        let problems = |text: &str| told(&checked(&[(readme, text), (&meta, &kind)]).problems);
        let written = template.sections().iter().map(|it| format!("## {}\nWords.\n", it.heading));
        let whole = String::from_iter(written);
        assert_eq!(problems(&whole.to_uppercase().replace("## ", "## 1. ")), [""; 0]);
        for heading in template.sections().iter().map(|it| it.heading) {
            let section = format!("## {heading}\nWords.\n");
            let missing = format!("{readme}:1: the required section `{heading}` is missing");
            assert_eq!(problems(&whole.replace(&section, "")), [missing]);
            let empty = problems(&whole.replace(&section, &format!("## {heading}\n[To come]\n")));
            assert!(empty[0].ends_with(&format!("`{heading}` is empty")), "{empty:?}");
        }
    }
}

#[test]
fn a_meta_file_chooses_the_sections_and_a_plain_readme_below_the_root_needs_none() {
    let meta = "sections:\n  datamodels: {required: true}\n  configuration: {required: true}\n  \
                limits: {required: true}\n  testing: {required: false}\n";
    let readme = "# App\n## Data Models and Contracts\nA.\n## Configuration\nB.\n";
    let files =
        [("app/README.meta.yaml", meta), ("app/README.md", readme), ("tools/README.md", "Hi")];
    let missing = "app/README.md:1: the required section `limits` is missing";
    assert_eq!(told(&checked(&files).problems), [missing]);
    let absent = told(&checked(&files[..1]).problems);
    assert_eq!(absent, ["app/README.meta.yaml:1: its README, `app/README.md`, does not exist"]);
}
