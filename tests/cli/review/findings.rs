//! Comments on lines, for races that the analysis really finds.

use super::server::{Fault, Kind};
use super::{BOTH, Request};
use crate::contracts::OpenApi;
use crate::publishing::{racy, sound};

/// A new race in each of three files, whose directive is on line 4.
fn three_races(kind: Kind) -> Request {
    let names = ["a.f90", "b.f90", "c.f90"];
    let (old, new) = (sound(0), racy(0));
    Request::open(kind, &names.map(|name| (name, old.as_str())), &names.map(|name| (name, new.as_str())))
}

fn places(request: &Request) -> Vec<String> {
    request
        .inline()
        .into_iter()
        .filter_map(|it| it.place)
        .map(|(path, line)| format!("{path}:{line}"))
        .collect()
}

#[test]
fn a_race_gets_one_comment_whose_suggestion_fixes_it() {
    for (kind, fence) in BOTH.into_iter().zip(["```suggestion\n", "```suggestion:-0+0\n"]) {
        let request = three_races(kind);
        assert_eq!(request.review("--fail-on error").status, 1);
        assert_eq!(places(&request), ["a.f90:4", "b.f90:4", "c.f90:4"]);
        assert!(request.summary().contains("**3 errors.**"));

        let body = request.inline().remove(0).body;
        let suggestion = body.split_once(fence).unwrap().1.split_once("\n```").unwrap().0;
        let fixed = racy(0).replace(racy(0).lines().nth(3).unwrap(), suggestion);
        request.push(&[("a.f90", &fixed), ("b.f90", &format!("! Every line moves.\n{}", racy(0)))]);
        assert_eq!(request.succeed(""), "Edited the summary; 0 new comments.\n");
        assert!(request.summary().contains("**2 errors.**"), "{}", request.summary());
    }
}

#[test]
fn a_comment_follows_a_renamed_file() {
    for kind in BOTH {
        let request = Request::open(kind, &[("a.f90", &sound(0))], &[("note.txt", "")]);
        request.folder.git(&["mv", "a.f90", "b.f90"]);
        request.push(&[("b.f90", &format!("! Renamed.\n{}", racy(0)))]);
        request.succeed("");
        assert_eq!(places(&request), ["b.f90:5"]);
    }
}

#[test]
fn a_fix_outside_the_diff_is_shown_and_not_suggested() {
    for kind in BOTH {
        let request = Request::open(kind, &[("a.f90", &sound(8))], &[("a.f90", &racy(8))]);
        request.succeed("");
        let body = request.inline().remove(0).body;
        assert!(body.contains("Line 4 would read") && !body.contains("suggestion"), "{body}");
        assert_eq!(places(&request), ["a.f90:14"]);
    }
}

#[test]
fn what_cannot_stand_on_a_line_goes_into_the_summary() {
    for kind in BOTH {
        let request = three_races(kind);
        request.server.state().files[0].patch = None;
        request.server.state().refused_path = Some("b.f90");
        for _ in 0..2 {
            assert!(request.succeed("").contains("b.f90:4 went into the summary"));
            assert_eq!(places(&request), ["c.f90:4"]);
            assert_eq!(request.summary().matches("would read").count(), 2);
        }
    }
}

#[test]
fn the_cap_on_comments_holds_across_runs() {
    let request = three_races(Kind::Github);
    for _ in 0..2 {
        request.succeed("--max-comments 2");
        assert_eq!(places(&request), ["a.f90:4", "b.f90:4"]);
    }
}

#[test]
fn a_run_that_dies_halfway_is_completed_by_the_next() {
    for (kind, address) in BOTH.into_iter().zip(["/reviews", "/discussions"]) {
        let request = three_races(kind);
        let silence = Fault { on: ("POST", address), takes_effect: true, ..Fault::default() };
        request.server.state().faults = vec![silence];
        let mut child = request.command("").spawn().unwrap();
        while request.inline().is_empty() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(request.succeed("").starts_with("Posted the summary"));
        assert_eq!(places(&request), ["a.f90:4", "b.f90:4", "c.f90:4"]);
    }
}

#[test]
fn a_read_only_token_gives_annotations() {
    let request = three_races(Kind::Github);
    request.server.state().is_read_only = true;
    let run = request.review("--fail-on error");
    assert_eq!((run.status, run.out.matches("::error file=").count()), (1, 3), "{}", run.out);
    assert!(request.step_summary().contains("would read") && request.server.comments().is_empty());
}

#[test]
fn a_dry_run_places_comments_with_or_without_the_service() {
    let request = three_races(Kind::Github);
    for printed in [request.succeed("--dry-run"), request.folder.run("review --dry-run --base main").out] {
        assert!(printed.contains("Comment on c.f90:4") && printed.contains("```suggestion"), "{printed}");
    }
    assert_eq!(request.server.take_writes(), 0);
}

#[test]
fn every_request_fits_the_openapi_description() {
    let request = three_races(Kind::Github);
    request.server.state().refused_path = Some("b.f90");
    request.succeed("");
    request.push(&[("a.f90", &sound(0))]);
    request.succeed("");
    let mut requests = request.server.state().requests.clone();
    requests.sort_by_key(|(method, address, _)| (method.clone(), address.clone()));
    requests.dedup_by_key(|(method, address, _)| (method.clone(), address.clone()));
    assert_eq!(requests.iter().filter(|(method, ..)| method != "GET").count(), 4);
    for description in OpenApi::all() {
        for (method, address, body) in &requests {
            assert_eq!(description.check(method, address, body), Ok(()), "{method} {address}");
        }
        let misspelt = serde_json::json!({"event": "COMMENT", "commit": "1"});
        assert!(description.check("POST", "/repos/lab/model/pulls/7/reviews", &misspelt).is_err());
    }
}

#[test]
fn only_the_base_can_switch_a_rule_off() {
    let settings = ("fortdiff.toml", "disable = [\"race\"]");
    let own = Request::open(Kind::Github, &[("a.f90", &sound(0))], &[("a.f90", &racy(0)), settings]);
    let merged = Request::open(Kind::Github, &[("a.f90", &sound(0)), settings], &[("a.f90", &racy(0))]);
    assert_eq!([own, merged].map(|request| request.review("--fail-on error").status), [1, 0]);
}
