//! The HTML report in headless Chromium, driven through ChromeDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use fortdiff_report::html;
use fortdiff_results::{Content, Picture};
use serde_json::{Value, json};

use crate::findings::{PHRASING, explained};
use crate::support::{Folder, Run};

struct Browser {
    driver: Child,
    /// Kept open for as long as the driver may write to it.
    _log: BufReader<ChildStdout>,
    session: String,
    folder: Folder,
}

impl Browser {
    /// `None` where ChromeDriver is not installed, which CI does not accept.
    fn start() -> Option<Self> {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        assert!(driver.is_ok() || std::env::var_os("CI").is_none(), "CI needs chromedriver");
        let mut driver = driver.ok()?;
        let mut log = BufReader::new(driver.stdout.take().unwrap());
        let line = (&mut log).lines().map(Result::unwrap).find(|it| it.contains("successfully")).unwrap();
        let port = line.trim_end_matches('.').rsplit(' ').next().unwrap();
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { driver, _log: log, session, folder: Folder::new() };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1400,900",
        ];
        // Chromium cannot have its sandbox as root.
        flags.extend((Run::of(Command::new("id").arg("-u")).out == "0\n").then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let started = browser.send("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
    }

    fn send(&self, path: &str, body: Value) -> Value {
        let mut reply = Self::agent().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert!(reply.status().is_success(), "{body}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    fn show(&self, name: &str, page: &str) {
        self.folder.write(name, page);
        self.send("/url", json!({"url": format!("file://{}", self.folder.path(name).display())}));
    }

    /// After two frames, by when the page has reacted.
    fn value(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
             await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))));
             return {expression};"
        );
        self.send("/execute/sync", json!({"script": script, "args": []}))
    }

    fn click(&self, selector: &str) {
        let found = self.send("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.send(&format!("/element/{id}/click"), json!({}));
    }

    fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Value>()});
        self.send("/actions", json!({"actions": [keyboard]}));
    }

    /// A script error shows here, and so does any attempt to load something.
    fn assert_quiet(&self) {
        assert_eq!(self.send("/se/log", json!({"type": "browser"})), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // A failure here would hide the test's own.
        let _ = Self::agent().delete(&self.session).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

const ENTER: &str = "\u{E007}";
const HOSTILE: &str = "</script></template><img src=x onerror=document.title=1><!--";

fn moves_and_hostile_text(browser: &Browser) {
    let filler: String = (0..20).map(|n| format!("  w({n}) = {n}\n")).collect();
    let block = "  a = sqrt(b + c)\n  d = exp(a) - b\n  e = d*d + a\n";
    let helper = "subroutine helper(p, q)\n  p = q*q + sin(q)\n  q = p - cos(q)\nend\n";
    let folder = Folder::with(&[
        ("old/a.f90", &format!("subroutine s\n{block}{filler}  print *, 'x'\nend\n{helper}")),
        ("new/a.f90", &format!("subroutine s\n{filler}{block}  print *, '{HOSTILE}'\nend\n")),
        ("old/b<i>.f90", "subroutine t\nend\n"),
        ("new/b<i>.f90", &format!("subroutine t\nend\n{helper}")),
        ("old/c.f90", "x = 1\nend\n"),
        ("new/c.f90", "X=1\nEND\n"),
    ]);
    browser.show("moves.html", &folder.run("old new --format html").out);
    assert_eq!(browser.value("[document.title, $$('img, i').length]"), json!(["fortdiff: changed", 0]));
    assert_eq!(browser.value("$('code.new .string.marked').textContent"), HOSTILE);
    assert_eq!(browser.value("$$('.file').map((file) => file.open)"), json!([true, true, false]));

    let targets = "$$('.move').map((note) => $($(note.firstChild.hash).firstChild.hash) === note)";
    assert_eq!(browser.value(targets), json!([true, true, true, true]));
    browser.click(".move a");
    assert_eq!(browser.value("document.activeElement.textContent"), "moved from lines 2-4");

    let folded = "$('#file1 .fold').innerText.includes('w(10) = 10')";
    assert_eq!(browser.value(folded), false);
    browser.click("#file1 .fold summary");
    assert_eq!(browser.value(folded), true);

    let shown = "$$('.file:not([hidden]) h2').map((name) => name.textContent)";
    browser.click("[name=verdict][value=changed]");
    assert_eq!(browser.value(shown), json!(["c.f90"]));
    browser.press(" /<i");
    assert_eq!(browser.value(shown), json!(["b<i>.f90"]));
}

fn findings_and_keys(browser: &Browser) {
    let mut file = explained();
    let Content::Code(code) = &mut file.content else { unreachable!() };
    code.explanation.findings[0].picture = Some(Picture {
        axes: vec!["i".into(), HOSTILE.into()],
        points: vec![[1, 1], [2, 1], [1, 2]],
        arrows: vec![[[1, 1], [2, 1]]],
        lost: vec![[2, 2]],
        ..Picture::default()
    })
    .into();
    browser.show(
        "findings.html",
        &html::comparison(
            &[file],
            fortdiff_results::Verdict::Changed,
            None,
            html::Options { context: 1, phrasing: PHRASING },
        ),
    );
    assert_eq!(
        browser.value("['.point', '.arrow', '.lost', 'img'].map((s) => $$(s).length)"),
        json!([3, 1, 1, 0])
    );
    let line_above = "$('.finding.error').previousElementSibling.lastChild.lastChild.textContent";
    assert_eq!(browser.value(line_above), "t = 2");
    browser.press("f");
    assert_eq!(browser.value("document.activeElement.className"), "finding error");
    assert_eq!(browser.value("$$('.alarms li').map((it) => it.className)"), json!(["error", "warning"]));
    browser.click(".alarms .warning a");
    assert_eq!(browser.value("document.activeElement.className"), "finding warning");
    browser.click(".alarms .error a");
    browser.press("j");
    assert_eq!(browser.value("$$('.hunk').indexOf(document.activeElement)"), 1);

    let background = || browser.value("getComputedStyle(document.body).backgroundColor");
    let before = background();
    browser.press("t");
    assert_ne!(background(), before);
}

fn one_version(browser: &Browser) {
    let source =
        "subroutine s(n, a)\nreal :: a(n)\n!$omp parallel do\ndo i = 2, n\na(i) = a(i-1)\nend do\nend\n";
    browser.show("analysis.html", &Folder::with(&[("a.f90", source)]).run("analyze a.f90 --format html").out);
    assert_eq!(
        browser.value("$('.finding').previousElementSibling.lastChild.lastChild.textContent"),
        "a(i) = a(i-1)"
    );
    assert_eq!(browser.value("$$('.finding .point').length - $$('.finding .arrow').length"), 1);
}

fn many_files(browser: &Browser) {
    let folder = Folder::new();
    for (side, file) in ["old", "new"].into_iter().flat_map(|side| (0..200).map(move |file| (side, file))) {
        let text: String = (0..30).map(|line| format!("{side} line {line} of file {file}\n")).collect();
        folder.write(format!("{side}/{file:03}.txt"), text);
    }
    browser.show("many.html", &folder.run("old new --format html").out);
    let drawn = || browser.value("$$('.row').length").as_u64().unwrap();
    assert!((1..1000).contains(&drawn()), "only rows near the window are drawn");
    browser.press(&format!("/199{ENTER}"));
    assert_eq!(browser.value("$('#file200').innerText.includes('new line 29 of file 199')"), true);
    browser.send("/window/rect", json!({"width": 500, "height": 800}));
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
}

#[test]
fn the_report_works_in_a_browser() {
    let Some(browser) = Browser::start() else { return };
    for scene in [moves_and_hostile_text, findings_and_keys, one_version, many_files] {
        scene(&browser);
        browser.assert_quiet();
    }
}
