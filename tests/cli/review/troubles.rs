//! Limits, outages, missing permissions and bad settings.

use super::server::{Fault, Kind, Server};
use super::{BOTH, Request};
use crate::support::Run;

fn fault(method: &'static str, status: u16, headers: &[(&'static str, &str)]) -> Fault {
    let headers = headers.iter().map(|&(name, value)| (name, value.to_owned())).collect();
    Fault { on: (method, ""), status, headers, message: "Not now", takes_effect: false }
}

#[test]
fn limits_and_outages_are_waited_out() {
    for kind in BOTH {
        let request = Request::plain(kind);
        request.server.state().faults = vec![
            fault("GET", 429, &[("retry-after", "0")]),
            fault("GET", 503, &[("retry-after", "0")]),
            fault("POST", 403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")]),
            fault("POST", 429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1")]),
        ];
        request.succeed("--max-wait 0");
        assert!(request.summary().contains("changed") && request.server.state().faults.is_empty());
    }
}

#[test]
fn retries_and_waits_are_bounded() {
    let request = Request::plain(Kind::Github);
    request.server.state().faults = vec![fault("GET", 502, &[("retry-after", "0")]); 9];
    request.review("").assert_trouble(&["GET http://127.0.0.1", "/pulls/7", "502"]);
    assert_eq!(request.server.state().requests.len(), 4);
    assert!(request.step_summary().contains("### fortdiff: changed"));

    let unnamed = Fault { message: "You have exceeded a secondary rate limit", ..fault("POST", 403, &[]) };
    for (fault, advice) in [(fault("POST", 429, &[("retry-after", "3600")]), "3600 s"), (unnamed, "60 s")] {
        request.server.state().faults = vec![fault];
        request.review("--max-wait 59").assert_trouble(&["try again in", advice]);
        assert_eq!(request.server.take_writes(), 1);
    }
}

#[test]
fn a_silent_server_is_given_up_on() {
    let request = Request::plain(Kind::Github);
    request.server.state().faults = vec![fault("GET", 0, &[])];
    request.review("--timeout 1 --max-wait 0").assert_trouble(&["timeout"]);
}

#[test]
fn a_summary_whose_reply_is_lost_is_not_posted_again() {
    let request = Request::plain(Kind::Gitlab);
    request.server.state().faults = vec![Fault { takes_effect: true, ..fault("POST", 502, &[]) }];
    assert!(request.succeed("").contains("up to date"));
    assert_eq!(request.server.comments().len(), 1);
}

#[test]
fn without_permission_the_review_stays_in_the_job() {
    for kind in BOTH {
        let request = Request::plain(kind);
        request.server.state().is_read_only = true;
        let log = request.succeed("");
        let summary = if kind == Kind::Github { request.step_summary() } else { log.clone() };
        assert!(log.contains("403") && summary.contains("### fortdiff: changed"), "{log}");

        let run = Run::of(request.command("").env("GITHUB_TOKEN", "").env("GITLAB_TOKEN", ""));
        assert!(run.status == 0 && run.out.contains("no token"), "{}", run.err);
    }
}

#[test]
fn the_token_goes_to_no_other_server_and_into_no_message() {
    let (request, other) = (Request::plain(Kind::Github), Server::start(Kind::Github));
    request.server.state().faults = vec![fault("GET", 307, &[("location", &other.api)])];
    request.review("").assert_trouble(&["redirects are not followed"]);

    request.succeed("");
    let comments = vec![request.server.comments().remove(0); 3];
    request.server.state().comments = comments;
    request.server.state().link_host = other.api.clone();
    request.succeed("");
    assert!(request.server.state().requests.iter().any(|(_, address, _)| address.ends_with("&page=2")));
    assert!(other.state().requests.is_empty());

    for (token, complaint) in [("mistaken", "401"), ("mistaken\nline", "character")] {
        let run = Run::of(request.command("").env("FORTDIFF_TOKEN", token));
        run.assert_trouble(&[complaint]);
        assert!(!(run.out + &run.err).contains("mistaken"));
    }
}

#[test]
fn a_shallow_clone_is_told_how_to_deepen() {
    let request = Request::plain(Kind::Github);
    let origin = format!("file://{}", request.folder.path("").display());
    for (name, branches) in [("one", "--single-branch"), ("both", "--no-single-branch")] {
        request.job.git(&["clone", "-q", "--depth=1", branches, &origin, name]);
        let review = || Run::of(request.command("").current_dir(request.job.path(name)));
        review().assert_trouble(&["shallow", "fetch-depth: 0", "git fetch --unshallow"]);
        request.job.git(&["-C", name, "fetch", "-q", "--unshallow"]);
        assert_eq!(review().status, 0);
    }
}

#[test]
fn bad_settings_are_named() {
    let request = Request::plain(Kind::Github);
    request.folder.run("review").assert_trouble(&["--repository and --number"]);
    request.folder.run("review --dry-run").assert_trouble(&["--base"]);
    request.review("--repository lab/../x --number 7").assert_trouble(&["OWNER/NAME"]);
    request.review("--base=--output=x").assert_trouble(&["no commit --output=x"]);
    request.review("--number 8").assert_trouble(&["/pulls/8", "404"]);
    request.server.state().faults = vec![fault("GET", 200, &[])];
    request.review("").assert_trouble(&["unexpected reply"]);
    let mut command = request.command("");
    request.job.write("event.json", "{");
    Run::of(&mut command).assert_trouble(&["GITHUB_EVENT_PATH", "event.json"]);
    assert_eq!(request.server.take_writes(), 0);
}
