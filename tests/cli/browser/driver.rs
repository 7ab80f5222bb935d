//! Headless Chromium or Firefox, through WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, Run};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Chromium,
    Firefox,
}

pub struct Browser {
    pub kind: Kind,
    driver: Child,
    session: String,
    folder: Folder,
}

impl Kind {
    fn capabilities(self) -> Value {
        if self == Self::Firefox {
            return json!({"moz:firefoxOptions": {"args": ["-headless"]}});
        }
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        // Chromium cannot have its sandbox as root.
        flags.extend((Run::of(Command::new("id").arg("-u")).out == "0\n").then_some("--no-sandbox"));
        json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}})
    }
}

impl Browser {
    /// `None` where the driver is not installed, which CI does not accept.
    pub fn start(kind: Kind) -> Option<Self> {
        let (program, flags, greeting): (_, &[&str], _) = match kind {
            Kind::Chromium => ("chromedriver", &["--port=0"], "successfully"),
            Kind::Firefox => ("geckodriver", &["--port=0", "--websocket-port=0"], "Listening"),
        };
        let driver = Command::new(program).args(flags).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        assert!(driver.is_ok() || std::env::var_os("CI").is_none(), "CI needs {program}");
        let mut driver = driver.ok()?;
        let mut log = BufReader::new(driver.stdout.take().unwrap());
        let line = (&mut log).lines().map(Result::unwrap).find(|it| it.contains(greeting)).unwrap();
        // A full pipe would stall the driver.
        std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
        let port = line.trim_end_matches('.').rsplit([' ', ':']).next().unwrap();
        let mut browser =
            Self { kind, driver, session: format!("http://127.0.0.1:{port}/session"), folder: Folder::new() };
        let started = browser.send("", json!({"capabilities": {"alwaysMatch": kind.capabilities()}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
    }

    pub fn send(&self, path: &str, body: Value) -> Value {
        let request = Self::agent().post(format!("{}{path}", self.session)).content_type("application/json");
        let mut reply = request.send(body.to_string()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert!(reply.status().is_success(), "{body}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    pub fn show(&self, name: &str, page: &str) {
        self.folder.write(name, page);
        self.send("/window/rect", json!({"width": 1400, "height": 900}));
        self.visit(name);
    }

    pub fn visit(&self, address: &str) {
        self.send("/url", json!({"url": "about:blank"}));
        self.send("/url", json!({"url": format!("file://{}", self.folder.path(address).display())}));
    }

    /// Once the page has done all that it was asked to.
    pub fn value(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
             const frames = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))));
             return (async () => {{
               do await frames(); while (document.body.hasAttribute('aria-busy'));
               await frames();
               return {expression};
             }})();"
        );
        self.send("/execute/sync", json!({"script": script, "args": []}))
    }

    pub fn click(&self, selector: &str) {
        self.value("0");
        let found = self.send("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.send(&format!("/element/{id}/click"), json!({}));
    }

    pub fn press(&self, keys: &str) {
        self.value("0");
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Value>()});
        self.send("/actions", json!({"actions": [keyboard]}));
    }

    /// A script error shows here, and so does any attempt to load something. Only Chromium's driver has the log.
    pub fn assert_quiet(&self) {
        if self.kind == Kind::Chromium {
            assert_eq!(self.send("/se/log", json!({"type": "browser"})), json!([]));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // A failure here would hide the test's own.
        let _ = Self::agent().delete(&self.session).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
