//! `sw dashboard` in a real terminal, and the summary that `sw` prints.

use crate::support::World;

/// A pane of 80 by 24 on this world's own tmux server.
struct Pane<'a>(&'a World);

impl<'a> Pane<'a> {
    /// The script can tell afterwards whether the terminal's settings are as they were.
    fn run(world: &'a World, command: &str) -> Self {
        let script = format!(
            "before=$(stty -g); sh -c 'echo $$ > ../pid; exec {command}'; [ $before = $(stty -g) ] && echo restored; read line"
        );
        let pane = Self(world);
        pane.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "-s", "view", "sh", "-c", &script]);
        pane
    }

    fn tmux(&self, args: &[&str]) -> String {
        self.0.run(self.0.command("tmux").args(["-u", "-L", "pane"]).args(args)).text()
    }

    fn press(&self, keys: &str) {
        self.tmux(&["send-keys", "-l", keys]);
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        self.0.until(&format!("the pane shows {text}"), || self.tmux(&["capture-pane", "-p"]).contains(text));
    }

    #[track_caller]
    fn is_restored(&self) {
        self.shows("restored");
        assert_eq!(self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1");
    }
}

impl Drop for Pane<'_> {
    fn drop(&mut self) {
        self.0.run(self.0.command("tmux").args(["-L", "pane", "kill-server"]));
    }
}

#[test]
fn a_task_is_slung_visited_and_landed_from_the_dashboard() {
    let world = World::new();
    world.script("any", r"printf '\033]2;taken\007busy\n'; await go; echo hello > a.txt");
    let pane = Pane::run(&world, "sw dashboard");
    pane.shows("No tasks yet");
    pane.press("ssay hello\r");
    pane.shows("busy");
    assert_ne!(pane.tmux(&["display", "-p", "#{pane_title}"]), "taken");
    pane.press("a");
    let clients = || world.sh("tmux list-clients -F '#{session_name}'").stdout;
    world.until("the dashboard has entered the agent's session", || !clients().is_empty());
    world.run(world.command("tmux").args(["detach-client", "-s", clients().trim()])).ok();
    pane.shows("Agents");
    world.mark("go");
    pane.shows("Review (1)");
    pane.press("2");
    pane.shows("+ hello");
    pane.press("l");
    pane.shows("u undo");
    assert_eq!(world.read("a.txt"), "hello\n");
    pane.press("q");
    pane.is_restored();
}

#[test]
fn a_signal_leaves_the_terminal_as_it_was() {
    let world = World::new();
    let pane = Pane::run(&world, "sw dashboard --review");
    pane.shows("Nothing to review");
    world.sh("kill -TERM $(cat ../pid)").ok();
    pane.is_restored();
    world.sw(["dashboard"]).fails("needs a terminal");
}

#[test]
fn sw_tells_once_what_has_happened() {
    let world = World::new();
    world.sling("ada", "echo hello > a.txt", &[]);
    world.wait(0);
    world.sw([]).ok().says("So far: 1 task finished.");
    assert!(!world.sw([]).text().contains("1 task finished"));
}

#[test]
fn the_dashboard_follows_the_other_repositories() {
    let pair = crate::projects::Pair::new();
    let pane = Pane::run(&pair.0, "sw dashboard");
    pane.shows("api  no tasks");
    pair.0.script("any", "sw mail ask --to human --body 'Which port?'");
    pair.api(&["sling", "add the endpoint"]).ok();
    pane.shows("asks: Which port?");
}
