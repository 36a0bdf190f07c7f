//! The least that a program can do to check or to send mail in sw's store, with the same SQLite and as durably.

fn main() -> rusqlite::Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let store = rusqlite::Connection::open(&args[2])?;
    if args[1] == "check" {
        let has_mail = store.prepare("SELECT 1 FROM messages WHERE recipient = ? AND read = 0")?.exists(["idle"])?;
        std::process::exit(has_mail.into());
    }
    let sql =
        "INSERT INTO messages (recipient, sender, type, priority, wakes, unanswered, hops, created_at, subject, body)
               VALUES ('human', 'idle', 'status', 'normal', 0, 0, 0, 0, 'subject', 'body')";
    store.execute(sql, []).map(drop)
}
