//! `trace-analyze serve`: the report with every event, for one user of a machine that others share.
//!
//! Only this host can connect. The token keeps its other users out, and the check of `Host` keeps out web pages that
//! point a name of their own at 127.0.0.1.

use std::net::{Ipv4Addr, TcpListener};
use std::thread;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use rankscope_report::Served;
use tiny_http::{Header, Method, Request, Response, Server};

use crate::input::load;
use crate::input::options::Selection;
use crate::terminal::output;
use crate::terminal::progress::Progress;

/// As many as a browser opens connections.
const WORKERS: usize = 6;
const TEXT: &str = "text/plain; charset=utf-8";

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub selection: Selection,
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 0)]
    pub port: u16,
}

pub fn serve(arguments: Serve) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, arguments.port)).map_err(|error| {
        anyhow!("cannot listen on port {}: {}. Give another --port, or none", arguments.port, error.kind())
    })?;
    let port = listener.local_addr()?.port();
    let progress = Progress::new();
    let (run, summary) = load::summarise(&arguments.selection, &progress)?;
    progress.show("drawing the report", 0, 1);
    let site = ReportServer { report: Served::new(run, &summary)?, token: token()? };
    drop(progress);

    let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    output::print(format_args!("http://127.0.0.1:{port}/{}/\n", site.token))?;
    output::note(format_args!(
        "Open that address; Ctrl-C stops. From another machine, first: ssh -L {port}:127.0.0.1:{port} THIS-HOST"
    ));
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| server.incoming_requests().for_each(|request| site.respond(request)));
        }
    });
    Ok(())
}

fn token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok().context("the system gives no random numbers for the address")?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

struct ReportServer<'a> {
    report: Served<'a>,
    token: String,
}

impl ReportServer<'_> {
    fn respond(&self, request: Request) {
        let (status, content_type, body) = self.answer(&request);
        let headers = [
            ("Content-Type", content_type),
            ("Cache-Control", "no-store"),
            ("Referrer-Policy", "no-referrer"),
            ("X-Content-Type-Options", "nosniff"),
        ];
        let mut response = Response::from_data(body).with_status_code(status);
        for (name, value) in headers {
            response.add_header(Header::from_bytes(name, value).expect("the headers are ASCII"));
        }
        // A browser may leave before its answer.
        let _ = request.respond(response);
    }

    fn answer(&self, request: &Request) -> (u16, &'static str, String) {
        let host = request.headers().iter().find(|header| header.field.equiv("Host"));
        if !host.is_some_and(|host| is_local(host.value.as_str())) {
            return (403, TEXT, "Use 127.0.0.1 or localhost in the address.\n".into());
        }
        let path = request.url().split('?').next().unwrap_or_default();
        let parts = path.strip_prefix('/').and_then(|path| path.split_once('/'));
        let Some((_, name)) = parts.filter(|(token, _)| self.is_token(token)) else {
            return (
                403,
                TEXT,
                "Open the whole address that trace-analyze serve printed, with its last slash.\n".into(),
            );
        };
        if !matches!(request.method(), Method::Get | Method::Head) {
            return (405, TEXT, "The report can only be read.\n".into());
        }
        if name.is_empty() {
            return (200, "text/html; charset=utf-8", self.report.html.clone());
        }
        match name.strip_prefix("blocks/").and_then(|number| self.report.block(number.parse().ok()?)) {
            Some(block) => (200, TEXT, block),
            None => (404, TEXT, "The report has no such part.\n".into()),
        }
    }

    /// Takes as long for a near miss as for a far one.
    fn is_token(&self, given: &str) -> bool {
        let differences = given.bytes().zip(self.token.bytes()).fold(0, |all, (given, own)| all | (given ^ own));
        given.len() == self.token.len() && differences == 0
    }
}

/// With any port, since a tunnel may start at another.
fn is_local(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|local| name.eq_ignore_ascii_case(local))
}
