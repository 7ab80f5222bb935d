//! Help pages, completions, the man page and `setup-git`.

use crate::support::{BINARY, Folder, Run};

/// The help page of a command and of each command below it, with their names.
fn help_pages(folder: &Folder, command: &str) -> Vec<(String, String)> {
    let page = folder.run(format!("{command} --help").trim()).out;
    let listed = page.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|it| !it.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    let mut pages = vec![(command.to_owned(), page.clone())];
    pages.extend(below.flat_map(|name| help_pages(folder, format!("{command} {name}").trim())));
    pages
}

#[test]
fn every_help_page_has_an_example_that_is_well_formed() {
    let folder = Folder::new();
    let pages = help_pages(&folder, "");
    assert!(pages.len() >= 16, "too few pages");
    for (command, page) in pages {
        let lines = page.split_once("\nExample").unwrap_or_default().1.lines();
        let examples: Vec<&str> = lines.filter_map(|line| line.strip_prefix("  fortdiff ")).collect();
        assert!(examples.iter().any(|example| example.starts_with(&command)), "{command}");
        for example in examples {
            let run = folder.run(example.split(['|', '>']).next().unwrap().trim());
            assert!(!run.err.starts_with("error:"), "{example}: {}", run.err);
        }
    }
}

#[test]
fn the_man_page_has_every_command_and_option() {
    let folder = Folder::with(&[("fortdiff.toml", "a mistake here does not matter")]);
    assert_eq!(folder.run("man-page -o fortdiff.1").status, 0);
    let Some(mut groff) = folder.tool("groff") else { return };
    let run = Run::of(groff.args(["-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", "fortdiff.1"]));
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    for (command, page) in help_pages(&folder, "") {
        assert!(run.out.contains(&format!("fortdiff {command}")), "{command}");
        let words = page.split(|it: char| !it.is_ascii_alphabetic() && it != '-');
        for option in words.filter(|word| word.starts_with("--")) {
            assert!(run.out.contains(option), "{option}");
        }
    }
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    folder.run("completions bash -o fortdiff.bash");
    let complete = |before: &str, begun: &str| {
        let script = format!(
            "source fortdiff.bash; COMP_WORDS=(fortdiff {before} {begun}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _fortdiff fortdiff {begun} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        Run::of(folder.command("bash").args(["-c", &script])).out
    };
    assert_eq!(complete("", "setu"), "setup-git\n");
    assert_eq!(complete("git", "--stag"), "--staged\n");
    assert_eq!(complete("log --max-verdict", "equ"), "equivalent\n");
}

fn as_user(folder: &Folder, program: &str, line: &str) -> Run {
    Run::of(folder.as_user(program).args(line.split(' ')))
}

fn edited_repository() -> Folder {
    let folder = Folder::repository();
    folder.commit("Start", &[("src/a.F90", "x = 1\nend\n"), ("notes.txt", "a\n")]);
    folder.write("src/a.F90", "X=1\nEND\n");
    folder.write("notes.txt", "b\n");
    folder
}

#[test]
fn setup_git_writes_only_when_asked() {
    for (flag, file) in [("", ".git/info/attributes"), (" --global", ".git/.config/git/attributes")] {
        let folder = edited_repository();
        let printed = as_user(&folder, BINARY, &format!("setup-git{flag}")).out;
        assert!(as_user(&folder, "git", "diff").out.contains("+X=1") && !folder.path(file).exists());

        assert_eq!(as_user(&folder, BINARY, &format!("setup-git --write{flag}")).err, "");
        let diff = as_user(&folder, "git", "-C src diff").out;
        assert!(diff.contains("cosmetic") && diff.contains("+b") && !diff.contains("+X=1"), "{diff}");
        assert!(as_user(&folder, "git", "difftool -y -t fortdiff -- src").out.contains("cosmetic"));

        let (settings, attributes) = printed.split_once("\n\n").unwrap();
        assert!(attributes.contains(&std::fs::read_to_string(folder.path(file)).unwrap()));
        folder.write("printed", settings);
        let listed = as_user(&folder, "git", "config --get-regexp fortdiff").out;
        assert_eq!(as_user(&folder, "git", "config --file printed --get-regexp fortdiff").out, listed);
    }
}

#[test]
fn setup_git_keeps_what_the_user_has_set() {
    let folder = edited_repository();
    folder.write(".git/own", b"*.nc binary # caf\xe9");
    as_user(&folder, "git", "config --global core.attributesFile ~/own");
    as_user(&folder, "git", "config --global diff.fortdiff.command own-wrapper");
    let written = [(); 2].map(|()| {
        assert_eq!(as_user(&folder, BINARY, "setup-git --global --write").status, 0);
        std::fs::read(folder.path(".git/own")).unwrap()
    });
    assert!(written[0] == written[1] && written[0].starts_with(b"*.nc binary # caf\xe9\n*."));
    assert_eq!(as_user(&folder, "git", "config diff.fortdiff.command").out, "own-wrapper\n");
    let drivers = as_user(&folder, "git", "check-attr diff a.For a.h90 a.c a.C a.f9").out;
    let drivers: Vec<&str> = drivers.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(drivers, ["fortdiff", "fortdiff", "fortdiff", "unspecified", "unspecified"]);
}

#[test]
fn errors_say_what_to_do_next() {
    let outside = Folder::with(&[("a.f90", "end\n")]);
    let advice = [
        ("git", "fortdiff OLD NEW"),
        ("setup-git --write", "--global"),
        ("main topic", "the path or the revision"),
        ("analyse a.f90", "fortdiff --help"),
        ("a.f90 a.f90 -o gone/report", "folder exists"),
    ];
    for (line, advice) in advice {
        outside.run(line).assert_trouble(&[advice]);
    }
    for line in ["git gone", "log gone"] {
        edited_repository().run(line).assert_trouble(&["gone", "git fetch", "after `--`"]);
    }
}
