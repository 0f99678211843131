//! Taking results elsewhere: figures, Markdown, and leaving out what identifies a site.

use std::fs;
use std::net::TcpListener;

use rankscope_machine::workspace;
use rankscope_present::units;
use rankscope_tests::{Sandbox, open_mpi};
use serde_json::Value;

fn recorded() -> Option<Sandbox> {
    let (mpi, sandbox) = (open_mpi()?, Sandbox::new());
    let program = sandbox.compile(&mpi, "tests/browser/mixed.c");
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    sandbox.record(mpi.launch(2, program).arg(sandbox.path("secret.dat")).arg(format!("<b> on {}", host.trim())));
    Some(sandbox)
}

fn json(sandbox: &Sandbox, options: &[&str]) -> Value {
    sandbox.json(&[&["summary", "trace"], options].concat())
}

#[test]
fn figures_and_markdown_show_the_summarys_numbers() {
    let Some(sandbox) = recorded() else { return };
    let summary = json(&sandbox, &[]);
    let figure = |subject, name| {
        sandbox.analyze(&["figure", subject, "trace", "-o", name]).expect_success();
        fs::read(sandbox.path(name)).unwrap()
    };
    let duration = |seconds: &Value| units::duration(seconds.as_f64().unwrap());
    let allreduce = summary["functions"].as_array().unwrap().iter().find(|row| row["name"] == "MPI_Allreduce").unwrap();
    for (subject, label) in [
        ("functions", duration(&allreduce["time_s"])),
        ("balance", duration(&summary["duration_s"])),
        ("matrix", units::bytes(20 * 8 + 20 * 32768)),
        ("matrix-messages", "40".into()),
        ("matrix-time", duration(&summary["rank_matrix"][0]["time_s"])),
        ("matrix-wait", duration(&summary["rank_matrix"][0]["wait_s"])),
    ] {
        let svg = String::from_utf8(figure(subject, "figure.svg")).unwrap();
        assert!(svg.lines().any(|line| line == label), "no `{label}` in {subject}");
    }
    let png = figure("functions", "figure.PNG");
    assert!(png.starts_with(b"\x89PNG") && png[16..20] == 2280u32.to_be_bytes());
    sandbox.analyze(&["figure", "matrix", "trace", "-o", "a.pdf"]).expect_code(2).expect_message(&[".svg or .png"]);
    let empty = ["figure", "matrix", "trace", "--to", "1ns", "-o", "a.svg"];
    sandbox.analyze(&empty).expect_code(2).expect_message(&["no point-to-point messages"]);

    let markdown = sandbox.analyze(&["summary", "trace", "--markdown", "--details"]).expect_success().stdout;
    assert!(markdown.contains(&format!("| 80 | {} |", duration(&allreduce["time_s"]))));
    assert!(markdown.contains(r"\<b\> on") && !markdown.contains("<b>"));
    for (finding, number) in summary["findings"].as_array().unwrap().iter().zip(1..) {
        assert!(markdown.replace('\\', "").contains(&format!("## {number}. {}", finding["title"].as_str().unwrap())));
    }
}

#[test]
fn anonymised_results_keep_their_numbers_and_lose_paths_hosts_and_source() {
    let Some(sandbox) = recorded() else { return };
    let (plain, anonymous) = (json(&sandbox, &[]), json(&sandbox, &["--anonymise"]));
    for key in ["functions", "waits", "efficiency", "rank_matrix"] {
        assert_eq!(plain[key], anonymous[key]);
    }
    let names: Vec<_> = anonymous["scopes"].as_array().unwrap().iter().map(|scope| &scope["name"]).collect();
    assert!(["file-1", "<b> on host-1"].iter().all(|name| names.iter().any(|found| found == name)), "{names:?}");
    assert_eq!((&anonymous["job"]["hosts"][0], &anonymous["job"]["command"]), (&"host-1".into(), &"mixed".into()));

    let (folder, sources) = (sandbox.path("").display().to_string(), workspace::root().join("tests"));
    let host = format!("on {}", plain["job"]["hosts"][0].as_str().unwrap());
    let secrets = [folder.trim_end_matches('/'), sources.to_str().unwrap(), "secret.dat", &host];
    assert!(secrets.iter().all(|secret| plain.to_string().contains(secret)));
    let assert_discreet = || {
        let printed = sandbox.analyze(&["trace", "--anonymise"]).expect_success();
        let all = [
            json(&sandbox, &["--anonymise"]).to_string(),
            sandbox.assert_report("report.html"),
            printed.stdout,
            printed.stderr,
        ]
        .concat();
        secrets.iter().chain(&["usleep(rank"]).for_each(|secret| assert!(!all.contains(secret), "`{secret}` is shown"));
        all
    };
    assert_discreet();

    // The warning about a binary that is gone names it by its path.
    fs::remove_file(sandbox.path("mixed")).unwrap();
    fs::remove_file(sandbox.path("trace").join(rankscope_format::folder::NAMES)).unwrap();
    assert!(assert_discreet().contains("mixed is not here"));

    let trace = sandbox.path("trace").display().to_string();
    let compared = |options: &[&str]| {
        let printed = sandbox.analyze(&[&["diff", &trace, &trace, "--html", "diff.html"], options].concat());
        let printed = printed.expect_success();
        [fs::read_to_string(sandbox.path("diff.html")).unwrap(), printed.stdout, printed.stderr].concat()
    };
    assert!(compared(&[]).contains(secrets[0]));
    let anonymous = compared(&["--anonymise"]);
    assert!(anonymous.contains("after, run 1: ") && secrets.iter().all(|secret| !anonymous.contains(secret)));
}

#[test]
fn serving_on_a_port_in_use_is_refused() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    Sandbox::new().analyze(&["serve", "trace", "--port", &port]).expect_code(2).expect_message(&[&port, "--port"]);
}
