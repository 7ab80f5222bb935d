//! GitHub or GitLab on loopback, with one request, and the rules that the real services enforce.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

pub const TOKEN: &str = "token-of-the-test";
pub const BOT: &str = "github-actions[bot]";
/// So small that every list has several pages.
const PAGE_SIZE: usize = 2;
const MAX_BODY: usize = 65_536;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Github,
    Gitlab,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub author: String,
    pub body: String,
    /// The path and the new line.
    pub place: Option<(String, u64)>,
}

pub struct File {
    pub old_path: String,
    pub new_path: String,
    pub patch: Option<String>,
}

/// Replaces the reply to one request.
#[derive(Clone, Default)]
pub struct Fault {
    /// The start of the method, and a part of the address.
    pub on: (&'static str, &'static str),
    /// 0 for no reply at all.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub message: &'static str,
    pub takes_effect: bool,
}

#[derive(Default)]
pub struct State {
    pub base: String,
    pub head: String,
    pub files: Vec<File>,
    /// A comment's id is its index.
    pub comments: Vec<Comment>,
    /// Whose token it is.
    pub account: String,
    pub is_read_only: bool,
    /// A GitLab before 15.7.
    pub lacks_diffs: bool,
    pub labels: Vec<String>,
    /// The comments whose threads are resolved.
    pub resolved: Vec<usize>,
    pub refused_path: Option<&'static str>,
    /// Where the links to further pages lead.
    pub link_host: String,
    pub faults: Vec<Fault>,
    /// The method, the address below the API's, and the body.
    pub requests: Vec<(String, String, Value)>,
    unanswered: Vec<Request>,
}

pub struct Server {
    pub kind: Kind,
    pub api: String,
    state: Arc<Mutex<State>>,
    listener: Arc<tiny_http::Server>,
}

type Reply = (u16, Value);

fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"message": message}))
}

impl Server {
    pub fn start(kind: Kind) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let prefix = if kind == Kind::Github { "/api/v3" } else { "/api/v4" };
        let api = format!("http://{}{prefix}", listener.server_addr());
        let state = State { account: BOT.to_owned(), link_host: api.clone(), ..State::default() };
        let server = Self { kind, api, state: Arc::new(Mutex::new(state)), listener };
        let (state, listener) = (server.state.clone(), server.listener.clone());
        std::thread::spawn(move || {
            listener
                .incoming_requests()
                .for_each(|request| state.lock().unwrap().serve(kind, prefix, request))
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn comments(&self) -> Vec<Comment> {
        self.state().comments.clone()
    }

    /// The number of requests that tried to change something, since the last call.
    pub fn take_writes(&self) -> usize {
        self.state().requests.drain(..).filter(|(method, ..)| method != "GET").count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

impl File {
    /// `None` for a line outside the hunks, and else its old line if it has one.
    fn shown(&self, line: u64) -> Option<Option<u64>> {
        let patch = format!("\n{}", self.patch.as_ref()?);
        patch.split("\n@@ -").skip(1).find_map(|hunk| {
            let number = |text: &str| text.split([',', ' ']).next().unwrap().parse::<u64>().unwrap();
            let (old, new) = (number(hunk), number(hunk.split_once('+').unwrap().1));
            let rows: Vec<&str> = hunk.lines().skip(1).collect();
            let mut new_rows = rows.iter().enumerate().filter(|(_, row)| !row.starts_with('-'));
            let (index, row) = new_rows.nth(line.checked_sub(new)? as usize)?;
            let before = rows[..index].iter().filter(|row| !row.starts_with('+')).count() as u64;
            Some(row.starts_with(' ').then_some(old + before))
        })
    }
}

impl State {
    fn serve(&mut self, kind: Kind, prefix: &str, mut request: Request) {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let (method, address) = (request.method().to_string(), request.url().replacen(prefix, "", 1));
        self.requests.push((method.clone(), address.clone(), body.clone()));
        let header =
            |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str());
        let is_due = |fault: &Fault| method.starts_with(fault.on.0) && address.contains(fault.on.1);
        let fault = self.faults.iter().position(is_due).map(|index| self.faults.remove(index));
        let (path, query) = address.split_once('?').unwrap_or((&address, ""));
        let (mut status, mut reply) = match kind {
            _ if fault.as_ref().is_some_and(|fault| !fault.takes_effect) => Reply::default(),
            _ if header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
                refusal(401, &format!("Bad credentials {:?}", header("authorization")))
            }
            _ if header("user-agent").is_none() => refusal(403, "No User-Agent"),
            _ if self.is_read_only && method != "GET" => {
                refusal(403, "Resource not accessible by integration")
            }
            _ if body["body"].as_str().is_some_and(|it| it.chars().count() > MAX_BODY) => {
                refusal(422, "Too long")
            }
            Kind::Gitlab if path.ends_with("/diffs") && query.contains("per_page=100") => {
                refusal(500, "Internal Server Error")
            }
            Kind::Github if path == "/api/graphql" => self.graphql(&body),
            Kind::Github => self.github(&method, path, &body),
            Kind::Gitlab => self.gitlab(&method, path, &body),
        };
        let mut headers = Vec::new();
        if let Value::Array(items) = &mut reply {
            let page =
                query.split('&').find_map(|it| it.strip_prefix("page=")).map_or(1, |it| it.parse().unwrap());
            if items.len() > page * PAGE_SIZE {
                let link = format!("<{}{path}?page={}>; rel=\"next\"", self.link_host, page + 1);
                headers.push(if kind == Kind::Github {
                    ("link", link)
                } else {
                    ("x-next-page", (page + 1).to_string())
                });
            }
            *items = items.drain(..).skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE).collect();
        }
        if let Some(fault) = fault {
            ((status, reply), headers) = (refusal(fault.status, fault.message), fault.headers);
        }
        if status == 0 {
            return self.unanswered.push(request);
        }
        let is_cut_short = status == 200 && reply["message"] == "cut short";
        let text = if is_cut_short { "[{\"id\":".to_owned() } else { reply.to_string() };
        let mut response = Response::from_string(text).with_status_code(status);
        for (name, value) in headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        request.respond(response).unwrap();
    }

    fn add(&mut self, body: &Value, place: Option<(String, u64)>) -> Reply {
        // The services trim a body.
        let body = body["body"].as_str().unwrap().trim().to_owned();
        self.comments.push(Comment { author: self.account.clone(), body, place });
        (201, json!({"user": {"login": self.account}}))
    }

    /// As a maintainer's token could, this edits anyone's comment.
    fn edit(&mut self, id: &str, body: &Value) -> Reply {
        self.comments[id.parse::<usize>().unwrap()].body = body["body"].as_str().unwrap().trim().to_owned();
        (200, json!({}))
    }

    fn listed(&self, is_wanted: impl Fn(&Comment) -> bool) -> Reply {
        let entry = |(id, comment): (usize, &Comment)| {
            let author = json!({"id": u8::from(comment.author == self.account), "login": comment.author});
            json!({"id": id, "body": comment.body, "user": author, "author": author})
        };
        (200, self.comments.iter().enumerate().filter(|(_, it)| is_wanted(it)).map(entry).collect())
    }

    fn file(&self, path: &Value) -> Option<&File> {
        self.files.iter().find(|file| *path == file.new_path && self.refused_path != Some(&file.new_path))
    }

    fn graphql(&mut self, body: &Value) -> Reply {
        if let Some(thread) = body["variables"]["thread"].as_str() {
            self.resolved.push(thread.parse().unwrap());
            return (200, json!({"data": {}}));
        }
        assert_eq!(body["variables"]["pull"], "PR_7");
        // One thread to a page.
        let at = body["variables"]["cursor"].as_str().map_or(0, |it| it.parse::<usize>().unwrap() + 1);
        let thread =
            json!({"id": at.to_string(), "comments": {"nodes": [{"fullDatabaseId": at.to_string()}]}});
        let page = json!({"hasNextPage": at + 1 < self.comments.len(), "endCursor": at.to_string()});
        (200, json!({"data": {"node": {"reviewThreads": {"pageInfo": page, "nodes": [thread]}}}}))
    }

    fn set_label(&mut self, added: &Value, removed: &Value) -> Reply {
        self.labels.retain(|it| removed != it && added != it);
        self.labels.extend(added.as_str().map(str::to_owned));
        (200, json!({}))
    }

    fn github(&mut self, method: &str, path: &str, body: &Value) -> Reply {
        let place = |comment: &Value| {
            let (file, line) = (self.file(&comment["path"])?, comment["line"].as_u64()?);
            let is_valid = body["commit_id"] == self.head && comment["side"] == "RIGHT";
            file.shown(line).filter(|_| is_valid).map(|_| (file.new_path.clone(), line))
        };
        let outside = refusal(422, "Line could not be resolved");
        let parts: Vec<&str> = path.trim_start_matches("/repos/lab/model").split('/').skip(1).collect();
        match (method, &parts[..]) {
            ("GET", ["user"]) if self.account.ends_with("[bot]") => refusal(403, "Resource not accessible"),
            ("GET", ["user"]) => (200, json!({"login": self.account})),
            ("GET", ["pulls", "7"]) => (
                200,
                json!({"number": 7, "node_id": "PR_7", "base": {"sha": self.base}, "head": {"sha": self.head}}),
            ),
            ("GET", ["pulls", "7", "files"]) => {
                let entry = |file: &File| json!({"filename": file.new_path, "patch": file.patch});
                (200, self.files.iter().map(entry).collect())
            }
            ("GET", ["issues", "7", "comments"]) => self.listed(|it| it.place.is_none()),
            ("GET", ["pulls", "7", "comments"]) => self.listed(|it| it.place.is_some()),
            ("POST", ["issues", "7", "comments"]) => self.add(body, None),
            ("PATCH", ["issues" | "pulls", "comments", id]) => self.edit(id, body),
            ("GET", ["issues", "7", "labels"]) => {
                (200, self.labels.iter().map(|it| json!({"name": it})).collect())
            }
            ("POST", ["issues", "7", "labels"]) => self.set_label(&body["labels"][0], &Value::Null),
            ("DELETE", ["issues", "7", "labels", name]) => {
                self.set_label(&Value::Null, &name.replace("%2D", "-").into())
            }
            ("POST", ["pulls", "7", "comments"]) => {
                place(body).map_or(outside, |it| self.add(body, Some(it)))
            }
            ("POST", ["pulls", "7", "reviews"]) if body["event"] == "COMMENT" && body["body"].is_string() => {
                let comments = body["comments"].as_array().unwrap();
                let Some(places) = comments.iter().map(place).collect::<Option<Vec<_>>>() else {
                    return outside;
                };
                for (comment, place) in comments.iter().zip(places) {
                    self.add(comment, Some(place));
                }
                (200, json!({}))
            }
            _ => refusal(404, "Not Found"),
        }
    }

    fn gitlab(&mut self, method: &str, path: &str, body: &Value) -> Reply {
        let place = |position: &Value| {
            let (file, line) = (self.file(&position["new_path"])?, position["new_line"].as_u64()?);
            let mut expected = json!({
                "position_type": "text", "base_sha": self.base, "start_sha": "tip", "head_sha": self.head,
                "old_path": file.old_path, "new_path": file.new_path, "new_line": line,
            });
            if let Some(old_line) = file.shown(line)? {
                expected["old_line"] = old_line.into();
            }
            (*position == expected).then(|| (file.new_path.clone(), line))
        };
        let entry = |it: &File| json!({"old_path": it.old_path, "new_path": it.new_path, "diff": it.patch});
        let diffs: Value = self.files.iter().map(entry).collect();
        let path = path.replace("/lab%2Fmodel/", "/42/");
        let parts: Vec<&str> =
            path.trim_start_matches("/projects/42/merge_requests/7").split('/').skip(1).collect();
        match (method, &parts[..]) {
            ("GET", ["user"]) => (200, json!({"id": 1})),
            ("GET", ["versions"]) => {
                let version = |head: &str| json!({"base_commit_sha": self.base, "start_commit_sha": "tip", "head_commit_sha": head});
                (200, json!([version(&self.head), version("earlier")]))
            }
            ("GET", ["diffs"]) if !self.lacks_diffs => (200, diffs),
            ("GET", ["changes"]) if self.lacks_diffs => (200, json!({"changes": diffs})),
            ("PUT", []) => self.set_label(&body["add_labels"], &body["remove_labels"]),
            ("GET", ["discussions"]) => (
                200,
                (0..self.comments.len())
                    .map(|id| json!({"id": id.to_string(), "notes": [{"id": id}]}))
                    .collect(),
            ),
            ("PUT", ["discussions", id]) if body["resolved"] == true => {
                self.resolved.push(id.parse().unwrap());
                (200, json!({}))
            }
            ("GET", ["notes"]) => self.listed(|_| true),
            ("POST", ["notes"]) => self.add(body, None),
            ("PUT", ["notes", id]) => self.edit(id, body),
            ("POST", ["discussions"]) => match place(&body["position"]) {
                Some(place) => self.add(body, Some(place)),
                None => refusal(400, "line_code must be a valid line code"),
            },
            _ => refusal(404, "404 Not Found"),
        }
    }
}
