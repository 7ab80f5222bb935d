//! What later pushes do to a review, and services that answer in part.

use super::server::{Fault, Kind};
use super::{BOTH, Request};
use crate::publishing::{racy, sound};

#[test]
fn a_comment_follows_its_file_and_is_resolved_with_its_finding() {
    for kind in BOTH {
        let request = Request::open(kind, &[("a.f90", &sound(0))], &[("a.f90", &racy(0))]);
        request.succeed("");
        request.folder.git(&["mv", "a.f90", "b.f90"]);
        request.push(&[]);
        assert!(request.succeed("").contains("0 new comments"));
        request.push(&[("b.f90", &sound(0))]);
        request.succeed("--no-analysis");
        assert!(request.server.state().resolved.is_empty(), "what was not looked for is not fixed");

        request.succeed("");
        request.succeed("");
        assert_eq!(request.server.state().resolved, [0]);
        assert!(
            request.inline()[0].body.contains("No longer found as of")
                && !request.inline()[0].body.contains("```")
        );
        request.push(&[("b.f90", &racy(0))]);
        assert!(request.succeed("").contains("1 new comment"));
    }
}

#[test]
fn the_variables_that_one_directive_lacks_share_a_suggestion() {
    let two = racy(0).replace(", t\n", ", t, u\n").replace("t*t", "t\n    u = t*t\n    b(i) = b(i) + u");
    let request = Request::open(Kind::Github, &[("a.f90", &sound(0))], &[("a.f90", &two)]);
    request.succeed("");
    let [comment] = &request.inline()[..] else { panic!("{:?}", request.inline()) };
    assert!(comment.body.contains("private(i, t, u)"), "{}", comment.body);
}

#[test]
fn the_label_follows_the_verdict() {
    for kind in BOTH {
        let request = Request::open(
            kind,
            &[("a.f90", "x = 1\nprint *, x\nend\n")],
            &[("a.f90", "X=1\nPRINT *, X\nEND\n")],
        );
        request.succeed("--label bit-for-bit");
        assert_eq!(request.server.state().labels, ["bit-for-bit"]);
        request.push(&[("a.f90", "x = 2\nprint *, x\nend\n")]);
        request.succeed("--label bit-for-bit");
        assert!(request.server.state().labels.is_empty());
    }
}

#[test]
fn the_summary_opens_with_each_build_and_fits_a_screen() {
    let text = |value: usize| format!("subroutine s(x)\n#ifdef GPU\nx = {value}\n#endif\nend\n");
    let names: Vec<String> = (0..10).map(|it| format!("f{it}.F90")).collect();
    let texts = [1, 2].map(|value| {
        (0..10).map(|it| text(value + 2 * it).replace(" s(", &format!(" s{it}("))).collect::<Vec<_>>()
    });
    let [mut old, new] = texts.each_ref().map(|all| {
        names.iter().zip(all).map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>()
    });
    old.push(("fortdiff.toml", "[build.cpu]\n[build.gpu]\ndefines = ['GPU']\n"));
    let request = Request::open(Kind::Github, &old, &new);
    request.succeed("");
    let summary = request.summary();
    assert!(summary.contains("Results may differ in `gpu`; they stay the same in `cpu`."), "{summary}");
    let open = summary.split("<details>").map(|it| it.rsplit("</details>").next().unwrap());
    assert!(open.flat_map(str::lines).filter(|it| !it.is_empty()).count() <= 30, "{summary}");
}

#[test]
fn an_old_gitlab_still_gets_its_comments() {
    let request = Request::open(Kind::Gitlab, &[("a.f90", &sound(0))], &[("a.f90", &racy(0))]);
    request.server.state().lacks_diffs = true;
    request.succeed("");
    assert_eq!(request.inline().len(), 1);
}

#[test]
fn a_reply_that_is_cut_short_is_asked_for_again() {
    let request = Request::plain(Kind::Github);
    request.server.state().faults.push(Fault {
        on: ("GET", "/comments"),
        status: 200,
        message: "cut short",
        ..Fault::default()
    });
    assert!(request.succeed("").contains("Posted the summary") && request.server.state().faults.is_empty());
}
