//! The HTML report in a browser.

mod driver;

use driver::{Browser, Kind};
use fortdiff_report::html;
use fortdiff_results::{Comparison, Content, Picture};
use serde_json::json;

use crate::findings::{PHRASING, explained};
use crate::support::{Folder, trees};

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
    browser.send("/back", json!({}));
    assert_eq!(browser.value("document.activeElement === $('.move')"), true);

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
    let comparison = Comparison { files: vec![file], ..Comparison::default() };
    let options = html::Options { context: 1, phrasing: PHRASING };
    browser.show("findings.html", &html::comparison(&comparison, &comparison.files, &[], options));
    assert_eq!(
        browser.value("['.point', '.arrow', '.lost', 'img'].map((s) => $$(s).length)"),
        json!([3, 1, 1, 0])
    );
    let line_above = "$('.finding.error').previousElementSibling.lastChild.lastChild.textContent";
    assert_eq!(browser.value(line_above), "t = 2");
    browser.press("f");
    assert_eq!(browser.value("document.activeElement.className"), "finding error");
    assert!(browser.value("$('#status').textContent").as_str().unwrap().starts_with("Finding 1 of "));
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

/// Three files, each with two edits far apart in a long procedure.
fn long_files(edit: &str) -> String {
    let text = |value: &str| {
        let filler: String = (0..150).map(|n| format!("  w({n}) = {n}\n")).collect();
        format!("subroutine sweep\n  a = {value}\n\n  ! the old word\n{filler}  b = {value} + 1\nend\n")
    };
    let (old, new) = (text("1"), text("2").replace("old word", "new word"));
    let folder =
        trees(&[], &[("a.f90", &old, &new), ("b.f90", &old, &text(edit)), ("c.f90", &old, &text("4"))]);
    folder.run("old new --format html").out
}

fn a_review_outlasts_a_reload(browser: &Browser) {
    let marks = "$$('.reviewed input').map((box) => box.checked)";
    browser.show("review.html", &long_files("3"));
    assert!(browser.value("$('.versions').textContent").as_str().unwrap().contains("left: old"));
    browser.press("nrnr");
    browser.press("/c.f90 ");
    browser.value("0");
    browser.visit("review.html");
    assert_eq!(browser.value(marks), json!([true, true, false]));
    assert_eq!(browser.value("$('#counts').textContent"), "1 of 3 shown, 2 reviewed");
    assert_eq!(browser.value("$$('nav li:not([hidden])').length"), 1);

    browser.show("review.html", &long_files("5"));
    assert_eq!(browser.value(marks), json!([true, false, false]), "a mark does not outlive a new edit");
    assert_eq!(browser.value("$$('.file').map((file) => file.open)"), json!([false, true, true]));
    browser.click("#file1 .reviewed input");
}

fn links_find_and_copy(browser: &Browser) {
    let is_in_view = "((box) => box.top > $('.current').closest('.file').firstElementChild.getBoundingClientRect().bottom \
                      && box.bottom < innerHeight)($('.current').getBoundingClientRect())";
    browser.show("links.html", &long_files("6"));
    assert_eq!(browser.value("$('#file1 .new .marked-comment').textContent"), "new");
    browser.press(&format!("sw(77){ENTER}{ENTER}"));
    assert_eq!(browser.value("$('#status').textContent"), "Line 2 of 3 that have it");
    assert_eq!(browser.value(is_in_view), true);

    let line = browser.value("$('.current a.new').hash");
    browser.visit(&format!("links.html{}", line.as_str().unwrap()));
    assert_eq!(browser.value("$('.current code.new').textContent"), "  w(77) = 77");
    assert_eq!(browser.value(is_in_view), true);

    browser.visit("links.html");
    let copied = "(() => {
        const cells = $$('#file1 code.new'), data = new DataTransfer();
        cells[0].dispatchEvent(new MouseEvent('mousedown', {bubbles: true}));
        getSelection().setBaseAndExtent(cells[0], 0, cells[3], cells[3].childNodes.length);
        const event = new ClipboardEvent('copy', {clipboardData: data, cancelable: true});
        document.dispatchEvent(event);
        return event.clipboardData.getData('text/plain');
    })()";
    let copied = browser.value(copied);
    // Firefox lets no script read what a made-up event has copied.
    assert!(
        copied == "subroutine sweep\n  a = 2\n\n  ! the new word" || browser.kind == Kind::Firefox,
        "{copied}"
    );

    browser.value("$('#file3').scrollIntoView()");
    browser.press("j");
    assert_eq!(browser.value("document.activeElement.closest('.file').id"), "file3");
}

fn play(kind: Kind) {
    let Some(browser) = Browser::start(kind) else { return };
    for scene in [
        moves_and_hostile_text,
        findings_and_keys,
        one_version,
        a_review_outlasts_a_reload,
        links_find_and_copy,
        many_files,
    ] {
        scene(&browser);
        browser.assert_quiet();
    }
}

#[test]
fn the_report_works_in_chromium() {
    play(Kind::Chromium);
}

#[test]
fn the_report_works_in_firefox() {
    play(Kind::Firefox);
}
