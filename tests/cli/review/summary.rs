//! The summary comment, and which commits and settings it is about.

use super::server::{BOT, Comment, Kind, TOKEN};
use super::{BOTH, Request};
use crate::publishing::prose;
use crate::support::{BINARY, Run, read};

#[test]
fn the_summary_is_posted_once_and_edited_on_a_later_push() {
    let (old, new) = (read("samples/tuning/old.f90"), read("samples/tuning/new.f90"));
    for kind in BOTH {
        let base = [("relax.f90", old.as_str()), ("same.f90", "x = 1\nend\n")];
        let request = Request::open(kind, &base, &[("same.f90", "X=1\nEND\n")]);
        assert_eq!(request.succeed(""), "Posted the summary; 0 new comments.\n");
        assert!(request.summary().contains("### fortdiff: cosmetic"));
        assert_eq!(request.server.take_writes(), 1);
        request.succeed("");
        assert_eq!(request.server.take_writes(), 0);

        request.push(&[("relax.f90", &new)]);
        request.succeed("--no-analysis");
        let summary = request.summary().replace(&request.id("topic"), "HEAD");
        if kind == Kind::Github {
            insta::assert_snapshot!(summary);
        }
        assert!(summary.contains("#### Directives") && request.server.comments().len() == 1);
    }
}

#[test]
fn flags_name_the_request_and_the_service_names_its_commits() {
    for (kind, service) in BOTH.into_iter().zip(["github", "gitlab"]) {
        let request = Request::plain(kind);
        request.server.state().account = "maintainer".to_owned();
        // What happened on the target branch since is not the request's doing.
        request.folder.git(&["checkout", "-q", "main"]);
        request.folder.commit("Go on", &[("later.f90", "y = 1\nend\n")]);
        request.server.state().base = request.id("main");
        let line = format!(
            "review --service {service} --repository lab/model --number 7 --api-url {}",
            request.server.api
        );
        for _ in 0..2 {
            let run =
                Run::of(request.folder.command(BINARY).args(line.split(' ')).env("FORTDIFF_TOKEN", TOKEN));
            assert_eq!((run.status, run.err.as_str()), (0, ""));
        }
        let summary = request.summary();
        assert!(summary.contains("`a.f90` **changed**") && !summary.contains("later"), "{summary}");
    }
}

#[test]
fn comments_of_others_are_left_alone_whatever_they_say() {
    for kind in BOTH {
        let request = Request::plain(kind);
        let comment =
            |author: &str, body: &str| Comment { author: author.into(), body: body.into(), place: None };
        let others = vec![comment("other[bot]", "<!-- fortdiff summary -->\n\nAll is well."); 5];
        request.server.state().comments = others.clone();
        request.succeed("");
        request.push(&[("a.f90", "x = 3\nend\n")]);
        request.succeed("");
        assert!(request.summary().contains(&request.id("topic")));
        assert_eq!(request.server.comments()[..5], others);

        // All workflows share one account.
        let quoting = comment(BOT, "> <!-- fortdiff summary -->");
        request.server.state().comments = vec![quoting.clone()];
        request.succeed("");
        assert!(matches!(&request.server.comments()[..], [first, _] if *first == quoting));
    }
}

#[test]
fn an_app_is_told_to_name_its_account() {
    let request = Request::plain(Kind::Github);
    request.server.state().account = "checker[bot]".to_owned();
    request.review("").assert_trouble(&["--account 'checker[bot]'"]);
    assert!(request.succeed("--account checker[bot]").contains("up to date"));
}

#[test]
fn a_job_for_an_earlier_push_posts_nothing() {
    for kind in BOTH {
        let request = Request::plain(kind);
        request.server.state().head = "f".repeat(40);
        assert!(request.succeed("").starts_with("Nothing to post"));
        assert_eq!(request.server.take_writes(), 0);
    }
}

#[test]
fn settings_come_from_the_base_and_not_from_the_request() {
    let base = [("fortdiff.toml", "exclude = [\"vendor/\"]"), ("a.f90", "x = 1\nend\n")];
    let request = Request::open(Kind::Github, &base, &[("a.f90", "x = 2\nend\n"), ("vendor/b.f90", "end\n")]);
    for settings in ["exclude = [\"*\"]", "api-url = not even TOML"] {
        request.push(&[("fortdiff.toml", settings)]);
        request.succeed("");
        let summary = request.summary();
        assert!(summary.contains("`a.f90` **changed**") && !summary.contains("vendor"), "{summary}");
    }
}

#[test]
fn a_large_request_fits_one_comment() {
    let names: Vec<String> =
        (0..120).map(|n| format!("{}/{n}.f90", vec!["d".repeat(190); 3].join("/"))).collect();
    let request = Request::plain(Kind::Github);
    names.iter().for_each(|name| request.folder.write(name, "subroutine s\nend\n"));
    request.folder.commit("Add many", &[]);
    request.server.state().head = request.id("topic");
    request.succeed("");
    let summary = request.summary();
    assert!(
        summary.contains("121 files") && summary.contains(" more.") && summary.len() > 30_000,
        "{summary}"
    );
}

#[test]
fn names_in_the_request_inject_nothing() {
    let name = "@team #1 [x](y) <b>|`\n::error::x ##[error]\n/merge.f90";
    let request = Request::open(Kind::Github, &[("a.f90", "end\n")], &[(name, "x = 1\nend\n")]);
    request.push(&[("b\n::error::y.f90", "\0")]);
    for arguments in ["--dry-run", ""] {
        let run = request.review(arguments);
        let log = run.out + &run.err;
        assert!(log.contains("error::y") && !log.contains("##["), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
    }
    let summary = request.summary();
    assert!(summary.contains("@team") && !summary.contains("\n/"), "{summary}");
    assert!(!prose(summary.split_once('\n').unwrap().1).contains(['@', '#', '<', '[']), "{summary}");
}

#[test]
fn a_dry_run_prints_what_a_real_run_posts() {
    let request = Request::plain(Kind::Gitlab);
    let printed = request.succeed("--dry-run");
    assert_eq!(request.server.take_writes(), 0);
    assert_eq!(request.folder.run("review --dry-run --base main").out, printed);
    request.succeed("");
    assert_eq!(printed, format!("Post the summary\n\n{}\n", request.summary()));
}

#[test]
fn the_verdict_can_set_the_status_and_a_report_can_be_kept() {
    let request = Request::plain(Kind::Gitlab);
    let status = |arguments| request.review(arguments).status;
    assert_eq!(["", "--fail-on warning", "--fail-on error,rounding"].map(status), [0, 0, 1]);
    request.succeed("--format html -o report.html");
    assert!(std::fs::read_to_string(request.folder.path("report.html")).unwrap().contains("a.f90"));
    request.review("--format html").assert_trouble(&["--output"]);
}

#[test]
fn the_summary_lists_what_breaks_callers() {
    let old = "module m\ninteger :: kept, dropped\nend\n";
    let request = Request::open(Kind::Github, &[("m.f90", old)], &[("m.f90", &old.replace(", dropped", ""))]);
    request.succeed("");
    let summary = request.summary();
    assert!(summary.contains("Breaking") && summary.contains("m::dropped"), "{summary}");
}
