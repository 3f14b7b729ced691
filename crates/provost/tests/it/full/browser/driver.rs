//! Headless Chromium, driven through ChromeDriver.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::serve::Served;
use crate::user::{Running, until};

/// The key of an element's id, as WebDriver has it.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub(crate) const TAB: &str = "\u{e004}";
pub(crate) const ENTER: &str = "\u{e007}";

/// It reaches nothing but this machine.
const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// A browser with a new profile. Dropping it closes it.
pub(crate) struct Browser {
    session: String,
    client: reqwest::Client,
    runtime: Runtime,
    _driver: Running,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let mut driver = Running::of(Command::new("chromedriver").arg("--port=0"));
        let port = |driver: &Running| {
            let said = driver.stdout();
            Some(said.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        };
        until("ChromeDriver listens", || port(&driver).is_some() || driver.has_ended());
        #[allow(deprecated, reason = "the client needs a provider, though it speaks no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut browser = Self {
            session: format!("http://127.0.0.1:{}/session", port(&driver).unwrap()),
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            _driver: driver,
        };
        // Chromium does not start as root with its own sandbox.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let args = Vec::from_iter(FLAGS.into_iter().chain(as_root));
        let wanted =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let made = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", made["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser
    }

    /// One that has followed the link that `serve` prints.
    pub(crate) fn signed_in(served: &Served) -> Self {
        let browser = Self::start();
        browser.open(&format!("{}/?token={}", served.url, served.token));
        browser
    }

    fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, String> {
        self.runtime.block_on(async {
            let request = self.client.request(method, format!("{}{path}", self.session));
            let response = request.json(body).send().await.map_err(|why| why.to_string())?;
            let is_ok = response.status().is_success();
            let value =
                response.json::<Value>().await.map_err(|why| why.to_string())?["value"].take();
            if is_ok { Ok(value) } else { Err(value["message"].to_string()) }
        })
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, &body).unwrap()
    }

    /// A command of the DevTools protocol.
    #[track_caller]
    pub(crate) fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}))
    }

    #[track_caller]
    pub(crate) fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub(crate) fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// What a reader sees of the first element that fits `selector`; nothing without one.
    pub(crate) fn text(&self, selector: &str) -> String {
        let script = "return document.querySelector(arguments[0])?.innerText";
        let found = self.call(
            Method::POST,
            "/execute/sync",
            &json!({"script": script, "args": [selector]}),
        );
        found.unwrap_or_default().as_str().unwrap_or_default().to_owned()
    }

    /// Waits until that has these words.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, words: &str) {
        until(&format!("{selector} says `{words}`"), || self.text(selector).contains(words));
    }

    #[track_caller]
    fn element(&self, using: &str, value: &str) -> String {
        let found = self.post("/element", json!({"using": using, "value": value}));
        format!("/element/{}", found[ELEMENT].as_str().unwrap())
    }

    /// Clicks the first button, link or summary that has these words.
    #[track_caller]
    pub(crate) fn press(&self, words: &str) {
        let path =
            format!("//*[self::button or self::a or self::summary][contains(., \"{words}\")]");
        self.post(&(self.element("xpath", &path) + "/click"), json!({}));
    }

    #[track_caller]
    pub(crate) fn type_in(&self, selector: &str, text: &str) {
        self.post(&(self.element("css selector", selector) + "/value"), json!({ "text": text }));
    }

    /// Presses a key wherever the focus is.
    pub(crate) fn key(&self, key: &str) {
        let strokes = ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
        );
    }

    pub(crate) fn resize(&self, width: u32) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    /// What scripts and the content security policy have complained of since the last call.
    pub(crate) fn complaints(&self) -> Vec<Value> {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let entries = log.as_array().unwrap().iter();
        entries.filter(|it| it["level"] == "SEVERE" && it["source"] != "network").cloned().collect()
    }

    /// Checks that the page fits a desk and a phone, in light and dark, with no complaint. If
    /// `PROVOST_SCREENSHOTS` names a folder, a picture of each goes there.
    #[track_caller]
    pub(crate) fn inspect(&self, name: &str) {
        for (look, width, scheme) in
            [("phone", 375, "light"), ("dark", 1280, "dark"), ("light", 1280, "light")]
        {
            self.resize(width);
            let features = [json!({"name": "prefers-color-scheme", "value": scheme})];
            self.devtools("Emulation.setEmulatedMedia", json!({ "features": features }));
            if let Some(folder) = std::env::var_os("PROVOST_SCREENSHOTS") {
                let height = self.eval("document.body.offsetHeight");
                let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
                let shot = json!({"clip": clip, "captureBeyondViewport": true});
                let picture = self.devtools("Page.captureScreenshot", shot);
                let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                std::fs::write(Path::new(&folder).join(format!("{name}-{look}.png")), picture)
                    .unwrap();
            }
            let excess =
                "document.documentElement.scrollWidth - document.documentElement.clientWidth";
            assert_eq!(self.eval(excess), 0, "{name} is too wide for {width} pixels");
        }
        assert_eq!(self.complaints(), Vec::<Value>::new(), "on {name}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.call(Method::DELETE, "", &json!({}));
    }
}
