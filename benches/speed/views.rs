//! Clients of the dashboard, the web API and the MCP server.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::time;
use crate::scratch::Scratch;

/// Is ended when it is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn first_line(stream: impl Read) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

/// From its start until it has drawn the keys at the foot of its first screen.
pub fn open_dashboard(scratch: &Scratch) -> Duration {
    let (mut ours, mut theirs) = (0, 0);
    let mut size = libc::winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and `openpty` makes two descriptors that nothing else owns.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null_mut(), &raw mut size), 0);
        (BufReader::new(File::from_raw_fd(ours)), OwnedFd::from_raw_fd(theirs))
    };
    let mut command = scratch.sw(["dashboard"]);
    command.env("TERM", "xterm").stdin(terminal.try_clone().unwrap()).stdout(terminal);
    let (mut dashboard, mut drawn) = (None, Vec::new());
    time(|| {
        dashboard = Some(Process(command.spawn().unwrap()));
        while !drawn.ends_with(b"keys") {
            screen.read_until(b's', &mut drawn).unwrap();
        }
    })
}

pub struct Web {
    address: String,
    query: String,
    _server: Process,
}

impl Web {
    pub fn serve(scratch: &Scratch) -> Self {
        let mut server = Process(scratch.sw(["serve", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap());
        let url = first_line(server.0.stdout.as_mut().unwrap());
        let (address, query) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self { address: address.to_owned(), query: query.to_owned(), _server: server }
    }

    pub fn get(&self, path: &str) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let request = format!("GET {path}{} HTTP/1.0\r\nHost: {}\r\n\r\n", self.query, self.address);
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 200"), "{path}: {answer}");
    }
}

pub struct Mcp(Process);

impl Mcp {
    pub fn serve(scratch: &Scratch) -> Self {
        Self(Process(scratch.sw(["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()))
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) {
        let params = json!({"name": tool, "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let server = &mut self.0.0;
        server.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let answer: Value = serde_json::from_str(&first_line(server.stdout.as_mut().unwrap())).unwrap();
        assert!(answer["result"]["content"].is_array() && answer["result"]["isError"] != true, "{tool}: {answer}");
    }
}
