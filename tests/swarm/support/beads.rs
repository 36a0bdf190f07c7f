//! The real `bd`, with MariaDB in the place of its Dolt server. Dolt speaks MySQL's protocol, and what it adds keeps
//! history, which nothing here reads. So its tables are empty, and a relay makes the calls of its procedures do nothing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread;

use super::World;

const DOLT_TABLES: &str = "CREATE DATABASE app;
CREATE TABLE app.dolt_ignore (pattern VARCHAR(64) PRIMARY KEY, ignored BOOLEAN);
CREATE TABLE app.dolt_status (table_name TEXT, staged BOOLEAN, status TEXT);
CREATE TABLE app.dolt_remotes (name TEXT, url TEXT);
";

pub struct Database(Child);

impl Database {
    /// Puts `bd` on the world's path, and runs `bd init` with the prefix `app`.
    pub fn join(world: &mut World) -> Self {
        let bin = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/forge/beads/bin");
        assert!(bin.join("bd").exists(), "bd is not in {}: run `scripts/test` to install it", bin.display());
        let server = which::which("mariadbd").or_else(|_| which::which("/usr/sbin/mariadbd"));
        let data = world.root.join("database");
        world.write(data.join("init.sql"), DOLT_TABLES);
        let mut server = world.command(server.expect("MariaDB is installed: `scripts/test` sees to that"));
        server.args(["--no-defaults", "--skip-networking", "--skip-grant-tables", "--socket=socket", "--user=root"]);
        server.args(["--innodb-log-file-size=4M", "--innodb-flush-method=nosync", "--debug-no-sync"]);
        server.arg("--datadir").arg(&data).arg("--init-file").arg(data.join("init.sql"));
        let mut database = Self(server.stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(database.0.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("ready for connections") {
            assert!(log.read_line(&mut said).unwrap() > 0, "MariaDB did not start:\n{said}");
        }
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let socket = data.join("socket");
                thread::spawn(move || relay(client, UnixStream::connect(socket)?));
            }
        });
        world.prepend_path(&bin).set("BEADS_DOLT_AUTO_START", "0").set("BEADS_DOLT_SERVER_PORT", port.to_string());
        world.sh(&format!("bd init -q --stealth --skip-agents --skip-hooks --prefix app --server-port {port}")).ok();
        database
    }
}

/// A packet is its length in three bytes, its number, and then a command's byte and its text.
fn relay(mut client: TcpStream, mut server: UnixStream) -> io::Result<()> {
    let (mut answers, mut asker) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut asker));
    let mut head = [0; 4];
    while client.read_exact(&mut head).is_ok() {
        let mut packet = vec![0; u32::from_le_bytes([head[0], head[1], head[2], 0]) as usize];
        client.read_exact(&mut packet)?;
        if let Some(call) = packet.get_mut(1..).filter(|text| text.starts_with(b"CALL DOLT_")) {
            let width = call.iter().position(|byte| *byte == b'(').unwrap();
            call[..width].copy_from_slice(format!("{:>width$}", "DO CONCAT").as_bytes());
        }
        server.write_all(&[&head[..], &packet].concat())?;
    }
    server.shutdown(std::net::Shutdown::Both)
}

impl Drop for Database {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
