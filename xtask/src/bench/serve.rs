//! How soon `trace-analyze serve` answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::harness::{Harness, ms_since};

/// From the command's start until its page has arrived, and until a chunk of calls has too.
pub fn page_and_chunk_ms(harness: &Harness, trace: &Path) -> Result<[f64; 2]> {
    let start = Instant::now();
    let mut server = harness.analyze().arg("serve").arg(trace).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let times = visit(&mut server, start);
    server.kill()?;
    server.wait()?;
    times
}

fn visit(server: &mut Child, start: Instant) -> Result<[f64; 2]> {
    let mut address = String::new();
    BufReader::new(server.stdout.as_mut().context("its output is piped")?).read_line(&mut address)?;
    let parts = address.trim().strip_prefix("http://").and_then(|rest| rest.split_once('/'));
    let (host, path) = parts.context("`serve` printed no address")?;
    let fetch = |name: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(host)?, String::new());
        stream.write_all(format!("GET /{path}{name} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut answer)?;
        ensure!(answer.split(' ').nth(1) == Some("200"), "`serve` refused /{name}: {answer}");
        Ok((ms_since(start), answer))
    };
    let (page_ms, page) = fetch("")?;
    let chunk = first_chunk(&page).context("the page lists no chunk")?;
    Ok([page_ms, fetch(&format!("blocks/{chunk}"))?.0])
}

/// The page holds its blocks with a space after each, and an empty block is one to fetch from the server.
fn first_chunk(page: &str) -> Option<usize> {
    let (_, blocks) = page.split_once("<script id=\"blocks\"")?.1.split_once('>')?;
    blocks.split(' ').position(str::is_empty)
}
