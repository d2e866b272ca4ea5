//! Holds the README and `docs/` to the binary: their commands run, their links resolve, and they name every flag.
//!
//! A page's commands run in order, in a folder that has a copy of the samples in `corpus/`.
//!
//! - In an `sh` block, each command must succeed.
//! - In a `console` block, a command follows `$ `, and must also print the lines below it. `...` is any text in a line.
//! - A command that is meant to fail ends with the comment `# fails`.
//! - A command that has one of the `OUT_OF_REACH` marks is not run. Its scripts must exist, and its flags must parse.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use fancy_regex::{Regex, escape};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::Folder;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What keeps a command from running in a test, and the pattern by which it shows.
const OUT_OF_REACH: &[(&str, &str)] = &[
    ("builds or installs", r"^(\w+=\S+ )*(cargo|git|maturin|pip|pytest) "),
    ("is a benchmark or a check of its own", r"^(\w+=\S+ )*(taskset -c \S+ )?(scripts|\.ci)/"),
    ("needs a cluster", r"^spark-submit "),
    ("needs a server", r"(s3|https?)://"),
    ("needs a GPU", r"--backend gpu"),
];

/// All that is on `PATH` beside tapemill, so that a page cannot start an installer or a download by mistake.
const TOOLS: &[&str] = &["bash", "cat", "gzip", "head", "ls", "mkdir", "sed", "tar"];

/// Languages of blocks that hold no shell commands.
const OTHER_LANGUAGES: &[&str] = &["json", "python", "rust", "text", "toml"];

#[test]
fn every_command_does_what_its_page_shows() {
    let mut faults = Vec::new();
    let mut compared = 0;
    for page in Page::all(&["README.md", "docs/*.md"]) {
        let shell = Shell::new();
        for example in page.examples() {
            let command = &example.command;
            let outcome = match OUT_OF_REACH.iter().find(|(_, mark)| matches(mark, command)) {
                Some((reason, _)) => {
                    println!("{}: not run, as it {reason}: {command}", page.path.display());
                    shell.check_without_running(command)
                }
                None => {
                    compared += usize::from(example.output.is_some());
                    shell.check(&example)
                }
            };
            faults.extend(outcome.err().map(|fault| format!("{}\n$ {command}\n{fault}", page.path.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(compared > 0);
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in Page::all(&["*.md", "docs/*.md", "python/*.md"]) {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
            if !target.exists() || !anchor.is_empty() && !Page::read(target).anchors.contains(anchor) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_flag_is_on_a_page() {
    let flags_in = |text: &str| -> BTreeSet<String> {
        Regex::new("--[a-z][a-z-]*").unwrap().find_iter(text).map(|flag| flag.unwrap().as_str().to_owned()).collect()
    };
    let pages: String = Page::all(&["docs/*.md"]).into_iter().map(|page| page.text).collect();
    // A completion script lists the flags of all commands.
    let flags = flags_in(&Folder::with(&[]).run("completions elvish").text());
    assert!(flags.contains("--records"));
    assert_eq!(&flags - &flags_in(&pages), BTreeSet::new());
}

#[test]
fn an_example_that_is_wrong_is_caught() {
    let shell = Shell::new();
    let check = |command: &str, output: Option<&str>| {
        shell.check(&Example { command: command.to_owned(), output: output.map(str::to_owned) })
    };
    assert_eq!(check("echo a.b", Some("a...\n")), Ok(()));
    assert!(check("echo a; echo b", Some("a...\n")).is_err());
    assert!(check("tapemill cat missing.ion | cat", None).is_err());
    assert!(check("tapemill backends  # fails", None).is_err());
    assert!(shell.check_without_running("tapemill convert s3://bucket/key --format csv").is_err());
    assert!(shell.check_without_running("scripts/missing").is_err());
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(text).unwrap()
}

#[derive(Default)]
struct Page {
    path: PathBuf,
    text: String,
    /// The language and text of each block of code.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: BTreeSet<String>,
}

struct Example {
    command: String,
    /// Standard output and standard error together, if the page shows them.
    output: Option<String>,
}

impl Page {
    fn all(patterns: &[&str]) -> Vec<Self> {
        let paths = |pattern| glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(ROOT))).unwrap();
        patterns.iter().flat_map(paths).map(|path| Self::read(path.unwrap())).collect()
    }

    fn read(path: PathBuf) -> Self {
        let mut page = Self { text: fs::read_to_string(&path).unwrap(), path, ..Self::default() };
        let (mut language, mut content) = (String::new(), String::new());
        for event in Parser::new_ext(&page.text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. }) => content.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    content.clear();
                    if let CodeBlockKind::Fenced(info) = kind {
                        language = info.split([' ', ',']).next().unwrap().to_owned();
                    }
                }
                Event::Text(text) | Event::Code(text) => content += &text,
                Event::End(TagEnd::CodeBlock) => page.blocks.push((std::mem::take(&mut language), content.clone())),
                Event::End(TagEnd::Heading(_)) => {
                    // As GitHub makes an anchor of a heading.
                    content.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                    page.anchors.insert(content.to_lowercase().replace(' ', "-"));
                }
                _ => {}
            }
        }
        page
    }

    fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::new();
        for (language, text) in &self.blocks {
            let misplaced = format!("{}: commands belong in an `sh` or `console` block:\n{text}", self.path.display());
            let has_prompts = match language.as_str() {
                "console" => true,
                "sh" => false,
                other if OTHER_LANGUAGES.contains(&other) && !matches(r"(?m)^(\$|tapemill) ", text) => continue,
                _ => panic!("{misplaced}"),
            };
            let mut lines = text.lines().peekable();
            while let Some(line) = lines.next() {
                let mut command =
                    if has_prompts { line.strip_prefix("$ ").expect(&misplaced) } else { line }.to_owned();
                while !is_whole(&command) {
                    command = format!("{command}\n{}", lines.next().expect(&command));
                }
                let shown = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ ")));
                let output = has_prompts.then(|| shown.map(|line| format!("{line}\n")).collect());
                examples.push(Example { command, output });
            }
        }
        examples
    }
}

fn is_whole(command: &str) -> bool {
    let parsed = Command::new("bash").args(["-n", "-c", command]).output().unwrap();
    // Of a here-document that has not ended, bash only warns.
    !command.ends_with('\\') && parsed.stderr.is_empty()
}

/// Bash in a folder that stands for a fresh clone.
struct Shell {
    clone: tempfile::TempDir,
    programs: tempfile::TempDir,
}

impl Shell {
    fn new() -> Self {
        let shell = Self { clone: tempfile::tempdir().unwrap(), programs: tempfile::tempdir().unwrap() };
        symlink(env!("CARGO_BIN_EXE_tapemill"), shell.programs.path().join("tapemill")).unwrap();
        let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
        for tool in TOOLS {
            let found = folders.iter().map(|folder| folder.join(tool)).find(|path| path.is_file());
            symlink(found.expect(tool), shell.programs.path().join(tool)).unwrap();
        }
        let corpus = shell.clone.path().join("corpus");
        fs::create_dir(&corpus).unwrap();
        let samples = fs::read_dir(Path::new(ROOT).join("corpus")).unwrap().map(|entry| entry.unwrap().path());
        for sample in samples.filter(|path| path.is_file()) {
            fs::copy(&sample, corpus.join(sample.file_name().unwrap())).unwrap();
        }
        shell
    }

    /// Whether `command` succeeded, and all that it printed.
    fn run(&self, command: &str) -> (bool, String) {
        let mut bash = Command::new(self.programs.path().join("bash"));
        bash.env_clear().env("PATH", self.programs.path()).current_dir(&self.clone);
        let ran = bash.args(["-c", &format!("set -eo pipefail; exec 2>&1\n{command}")]).output().unwrap();
        (ran.status.success(), String::from_utf8_lossy(&ran.stdout).into_owned())
    }

    fn check(&self, Example { command, output }: &Example) -> Result<(), String> {
        let (succeeded, printed) = self.run(command);
        if succeeded == command.ends_with("# fails") {
            return Err(format!("{}, and printed:\n{printed}", if succeeded { "succeeded" } else { "failed" }));
        }
        let pattern = |shown: &str| Vec::from_iter(shown.split("...").map(escape)).join(".*");
        match output {
            Some(shown) if !matches(&format!("^{}$", pattern(shown)), &printed) => {
                Err(format!("printed:\n{printed}but the page shows:\n{shown}"))
            }
            _ => Ok(()),
        }
    }

    fn check_without_running(&self, command: &str) -> Result<(), String> {
        for script in Regex::new(r"(?<!\S)(scripts|\.ci)/[\w./-]+").unwrap().find_iter(command) {
            let script = script.unwrap().as_str();
            if !Path::new(ROOT).join(script).exists() {
                return Err(format!("there is no {script}"));
            }
        }
        // A final `--help` ends the run once the arguments before it have been parsed.
        command.split('|').filter(|part| part.trim_start().starts_with("tapemill ")).try_for_each(|part| {
            let command = format!("tapemill() {{ command tapemill \"$@\" --help; }}\n{part}");
            self.check(&Example { command, output: None })
        })
    }
}
