//! Toolchains and caches are found, and what lies beside them is not shown.

use std::fs;

use crate::site::{Site, check, sh};

const SECRET: &str = "made-up secret";

#[tokio::test]
async fn the_real_cargo_python_and_node_work() {
    let site = Site::with_real_toolchains();
    let upper = &site.spec.layout.upper;
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[dependencies]\nitoa = '1'";
    site.write(upper.join("Cargo.toml"), manifest);
    site.write(
        upper.join("src/main.rs"),
        "fn main() { print!(\"{}\", itoa::Buffer::new().format(1)) }",
    );
    site.write(upper.join("package.json"), r#"{"scripts": {"test": "node -p 1+2"}}"#);
    let cases = [
        ("cargo run -q", "1"),
        ("python3 -m venv --without-pip .venv; .venv/bin/python -c 'import ssl; print(2)'", "2"),
        ("npm test --silent", "3"),
        (
            "node -p \"l = readline.createInterface({input: new stream.PassThrough, terminal: true}); \
             l.write('abc'); l.write(null, {name: 'left'}); l.cursor\"",
            "2",
        ),
        ("git init -q; git add src; git ls-files", "src/main.rs"),
    ];
    check(&site.start().await, &cases).await;
}

#[tokio::test]
async fn programs_on_the_path_run_and_secrets_beside_them_stay_out() {
    let mut site = Site::new();
    let with_library = "#!/bin/sh\ncat $(dirname $(realpath $0))/../lib/data";
    for (prefix, name) in [("opt/kit", "direct"), ("home/apps/v1", "linked"), ("home/.pyenv", "py")]
    {
        site.write(format!("{prefix}/bin/{name}"), with_library);
        site.write(format!("{prefix}/lib/data"), name);
    }
    site.link("home/apps/current", "v1");
    site.link("home/.local/bin/linked", "../../apps/current/bin/linked");
    site.link("home/.local/bin/key", "@/home/.ssh/key");
    site.link("home/.local/bin/loop", "loop");
    site.link("home/.local/bin/own", "@/home/repo/bin/tool");
    site.hidden.push(site.folder.join("home/.pyenv/provost"));
    site.write("home/repo/bin/tool", &format!("#!/bin/sh\n# {SECRET}"));
    let secrets = [
        "home/.npmrc",
        "home/.ssh/key",
        "home/.local/share/keyrings/login",
        "home/.pyenv/.npmrc",
        "home/.pyenv/provost/ledger",
        "home/apps/v1/.env",
        "opt/kit/notes",
    ];
    secrets.iter().for_each(|path| site.write(path, SECRET));
    let path = "@/opt/kit/bin:@/home/.local/bin:@/home/.pyenv/bin:@/home:@:/:.:@/home/repo/bin";
    site.set("PATH", &format!("{path}:@/home/.ssh:@/home/.local"));
    let search = site.expand("grep -rls 'made-up' @; cat ~/.local/bin/{key,own} 2>/dev/null; :");
    let cases =
        [("direct; linked; py", "directlinkedpy"), (&search, ""), ("test ! -w ~/.pyenv", "")];
    check(&site.start().await, &cases).await;
}

#[tokio::test]
async fn caches_are_copy_on_write_and_come_without_credentials() {
    let mut site = Site::new();
    site.set("CARGO_HOME", "@/odd place");
    site.write("odd place/registry/index", "warm\n");
    site.write("odd place/credentials.toml", SECRET);
    let config = format!("[registries.a]\nindex = 'sparse+https://a.invalid/'\ntoken = '{SECRET}'");
    site.write("odd place/config.toml", &config);
    site.write("home/.cache/pip/wheel", "warm\n");
    let sandbox = site.start().await;
    let cases = [
        (
            "cd \"$CARGO_HOME\"; ls; grep -c . config.toml; ! grep -r made-up",
            "config.toml\nregistry\n2",
        ),
        ("cd \"$CARGO_HOME\"; echo >lock; echo new >>registry/index; cat registry/*", "warm\nnew"),
        ("rm ~/.cache/pip/wheel; echo >~/.cache/other", ""),
    ];
    check(&sandbox, &cases).await;
    for file in ["odd place/registry/index", "home/.cache/pip/wheel"] {
        assert_eq!(fs::read_to_string(site.folder.join(file)).unwrap(), "warm\n");
    }
}

#[tokio::test]
async fn npm_learns_its_mirror_and_its_caches_but_no_token() {
    let site = Site::new();
    let kept = "registry=https://a.invalid/\n@b:registry=https://b.invalid/\n\
                cache=~/npm\nstore-dir=~/store";
    let logins =
        format!("//a.invalid/:_authToken={SECRET}\n@c:registry=https://c:made-up@c.invalid/");
    site.write("home/.npmrc", &format!("{logins}\n{kept}"));
    site.write("home/npm/_logs/debug", SECRET);
    site.write("home/npm/_cacache/index", "warm ");
    site.write("home/store/index", "too");
    let cases = [
        ("cat ~/.npmrc", kept),
        ("cat ~/npm/_cacache/index ~/store/index", "warm too"),
        ("ls ~/npm", "_cacache"),
    ];
    check(&site.start().await, &cases).await;
}

#[tokio::test]
async fn the_users_venv_brings_its_interpreter_but_one_in_the_checkout_does_not() {
    let site = Site::new();
    let layout = &site.spec.layout;
    for (venv, prefix) in
        [(layout.lower.join(".venv"), "built"), (layout.upper.join("venv"), "other")]
    {
        site.write(format!("home/{prefix}/bin/python3"), "#!/bin/sh\necho mine");
        site.write(venv.join("pyvenv.cfg"), &site.expand(&format!("home = @/home/{prefix}/bin")));
        site.link(venv.join("bin/python3"), &format!("@/home/{prefix}/bin/python3"));
    }
    site.write(layout.lower.join("node_modules/.bin/jest"), "#!/bin/sh\necho jest");
    assert_eq!(sh(&site.start().await, "python3; jest; ls ~").await, "mine\njest\nbuilt\nrepo");
}

#[tokio::test]
async fn package_managers_use_what_is_installed() {
    let site = Site::new();
    site.write("home/.local/share/pnpm/.tools/pnpm/10.0.0/bin/pnpm", "warm");
    let syncs = "echo ${UV_NO_SYNC-syncs}";
    let cases = [
        ("cat ~/.local/share/pnpm/.tools/pnpm/*/bin/pnpm", "warm"),
        (syncs, "syncs"),
        ("mkdir .venv", ""),
        (syncs, "1"),
        (": >Cargo.toml", ""),
        (syncs, "syncs"),
    ];
    check(&site.start().await, &cases).await;
}
