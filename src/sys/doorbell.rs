//! Tells other processes that the store has changed. A ring only ever means "look again".

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// Rings when it is dropped. On Linux closing the file is the ring, so a writer that is killed rings too.
pub struct Ring(File);

impl Ring {
    pub fn prepare(bell: &Path) -> Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).open(bell);
        Ok(Self(file.with_context(|| format!("cannot open {}", bell.display()))?))
    }

    /// Waits for earlier writers to ring. The kernel queues them, where SQLite would have each sleep and try again.
    pub fn take_turn(self) -> Result<Self> {
        self.0.lock()?;
        Ok(self)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        let _ = self.0.unlock();
        #[cfg(not(target_os = "linux"))]
        let _ = std::os::unix::fs::FileExt::write_at(&self.0, b"!", 0);
    }
}

pub struct Listener {
    rings: mpsc::Receiver<()>,
    bells: FileWatch,
}

/// Rings one listener from inside its own process.
#[derive(Clone)]
pub struct Waker(mpsc::SyncSender<()>);

impl Waker {
    pub fn wake(&self) {
        // A full channel already holds a ring.
        let _ = self.0.try_send(());
    }
}

impl Listener {
    /// Make this before reading the store, or a ring in between is missed.
    pub fn new(bell: &Path) -> Result<Self> {
        if !bell.exists() {
            Ring::prepare(bell)?;
        }
        let (sender, rings) = mpsc::sync_channel(1);
        let mut bells = FileWatch::of_kinds(Waker(sender), EventKindMask::CORE | EventKindMask::ACCESS_CLOSE)?;
        // Outside the list, so that `overhear` never drops it.
        bells.watcher.watch(bell, RecursiveMode::NonRecursive)?;
        Ok(Self { rings, bells })
    }

    pub fn waker(&self) -> Waker {
        self.bells.waker.clone()
    }

    /// Listens to these bells as well as its own, and to no others. One that is new rings once, for what was missed.
    pub fn overhear(&mut self, bells: Vec<PathBuf>) {
        self.bells.watch_only(bells);
    }

    /// Returns false if the time ran out first.
    pub fn wait(&self, limit: Option<Duration>) -> bool {
        limit.map_or_else(|| self.rings.recv().is_ok(), |limit| self.rings.recv_timeout(limit).is_ok())
    }

    /// Looks after every ring until `look` finds something, or the time runs out.
    pub fn until<T>(&self, limit: Option<Duration>, mut look: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        loop {
            if let Some(found) = look()? {
                return Ok(Some(found));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) || !self.wait(left) {
                return Ok(None);
            }
        }
    }
}

/// Wakes a listener when files are written.
pub struct FileWatch {
    watcher: RecommendedWatcher,
    waker: Waker,
    watched: Vec<PathBuf>,
}

impl FileWatch {
    pub fn new(waker: Waker) -> Result<Self> {
        Self::of_kinds(waker, EventKindMask::CORE)
    }

    fn of_kinds(waker: Waker, kinds: EventKindMask) -> Result<Self> {
        let (config, woken) = (notify::Config::default().with_event_kinds(kinds), waker.clone());
        let watcher = RecommendedWatcher::new(move |_| woken.wake(), config)
            .context("cannot watch for changes; the system's limit on file watchers may be reached")?;
        Ok(Self { watcher, waker, watched: Vec::new() })
    }

    /// A path that cannot be watched is tried again at the next call.
    pub fn watch_only(&mut self, paths: Vec<PathBuf>) {
        for path in self.watched.extract_if(.., |path| !paths.contains(path)) {
            // A file that was deleted is no longer watched anyway.
            let _ = self.watcher.unwatch(&path);
        }
        for path in paths {
            if !self.watched.contains(&path) && self.watcher.watch(&path, RecursiveMode::NonRecursive).is_ok() {
                self.watched.push(path);
                // It may have been written before the watch began.
                self.waker.wake();
            }
        }
    }
}
