//! Judges one command by its name: builtins that change the shell, and programs that run other commands.

use std::path::{Component, PathBuf};

use super::options::{Options, listed};
use super::places::Change;
use super::walk::{Output, Shell};
use super::{SOME_TEMP_PATH, UNKNOWN, Verdict};

/// Programs that run the rest of their arguments: the name, its options with a value, and its own operands.
const WRAPPERS: [(&str, &str, usize); 15] = [
    ("busybox", "", 0),
    ("caffeinate", "-t -w", 0),
    ("chronic", "", 0),
    ("doas", "-u -C", 0),
    ("exec", "-a", 0),
    ("gtimeout", "-k -s --kill-after --signal", 1),
    ("ionice", "-c -n --class --classdata", 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u -g -h -p -C -D -R -T -U --user --group", 0),
    ("taskset", "", 1),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
];
/// Holds the folders of `pushd`, one a line. No script can name it.
const FOLDER_STACK: &str = "folder stack";
const MAX_PATH_BYTES: usize = 4096;

impl Shell<'_> {
    pub fn run(&mut self, argv: &[String], input: Output) -> Verdict<Output> {
        let Some((program, args)) = argv.split_first() else { return Ok(Output::new()) };
        let name = program.rsplit('/').next().unwrap_or(program);
        match name {
            "cd" | "pushd" | "popd" => return self.change_folder(name, args).map(|()| Output::new()),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.assign(args),
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                args.iter().for_each(|name| self.set(name, UNKNOWN))
            }

            "pwd" => return self.spend(self.get("PWD").len()).map(|()| format!("{}\n", self.get("PWD"))),
            "echo" => return Ok(Options::leading(args, "").1.join(" ") + "\n"),
            "cat" if args.is_empty() => return Ok(input),
            "mktemp" => return Ok(SOME_TEMP_PATH.into()),

            "eval" => return self.script(&args.join(" ")),
            "trap" => {
                if let [script, _signal, ..] = Options::leading(args, "").1 {
                    self.script_in_subshell(script)?;
                }
            }
            "sh" | "bash" | "zsh" | "dash" | "ksh" => self.inner_shell(args, &input)?,
            "command" | "builtin" => {
                let (options, command) = Options::leading(args, "");
                if !options.has("-v -V") {
                    return self.deeper(|shell| shell.run(command, input));
                }
            }
            "env" => self.env(args, input)?,
            "flock" => match Options::leading(args, "-w -E --timeout --conflict-exit-code").1 {
                [_, option, script] if listed("-c --command", option) => self.script_in_subshell(script)?,
                [_, command @ ..] => self.child(command, input)?,
                [] => {}
            },
            "watch" => self.script_in_subshell(&Options::leading(args, "-n --interval").1.join(" "))?,
            "xargs" => self.xargs(args, &input)?,
            "find" => return self.find(args),
            "git" => self.git(args)?,
            _ => match WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == name) {
                Some(&(_, valued, operands)) => {
                    self.child(Options::leading(args, valued).1.get(operands..).unwrap_or_default(), input)?;
                }
                None => self.file_writer(name, args)?,
            },
        }
        Ok(UNKNOWN.into())
    }

    pub fn child(&mut self, argv: &[String], input: Output) -> Verdict {
        self.spend(argv.iter().map(|arg| arg.len() + 1).sum())?;
        self.deeper(|shell| shell.subshell(|shell| shell.run(argv, input).map(drop)))
    }

    pub fn script_in_subshell(&mut self, script: &str) -> Verdict {
        self.subshell(|shell| shell.script(script).map(drop))
    }

    fn change_folder(&mut self, builtin: &str, args: &[String]) -> Verdict {
        let stack = self.get(FOLDER_STACK).to_owned();
        self.spend(stack.len())?;
        let target = match (builtin, Options::leading(args, "").1.first().map(String::as_str)) {
            ("popd", _) => {
                let (top, rest) = stack.split_once('\n').unwrap_or((UNKNOWN, UNKNOWN));
                self.set(FOLDER_STACK, rest);
                top
            }
            ("cd", None) => self.get("HOME"),
            (_, None) => UNKNOWN,
            (_, Some("-")) => self.get("OLDPWD"),
            (_, Some(folder)) => folder,
        };
        // The shell's `cd` takes `..` to undo the last name, even if that was a symlink.
        let mut folder = PathBuf::new();
        for component in self.path(target).components() {
            match component {
                Component::ParentDir if folder.to_string_lossy().contains(UNKNOWN) => folder = UNKNOWN.into(),
                Component::ParentDir => _ = folder.pop(),
                _ if folder.as_os_str().len() > MAX_PATH_BYTES => folder = UNKNOWN.into(),
                _ => folder.push(component),
            }
        }
        let previous = self.get("PWD").to_owned();
        if builtin == "pushd" {
            self.set(FOLDER_STACK, &format!("{previous}\n{stack}"));
        }
        self.set("OLDPWD", &previous);
        self.set("PWD", &folder.to_string_lossy());
        self.spend(previous.len())
    }

    /// Enters a folder as a program's `-C` option does.
    pub fn enter(&mut self, folder: &str) -> Verdict {
        let path = self.path(folder);
        self.set("PWD", &path.to_string_lossy());
        self.spend(path.as_os_str().len())
    }

    fn inner_shell(&mut self, args: &[String], input: &str) -> Verdict {
        let (options, operands) = Options::leading(args, "-o -O --rcfile --init-file");
        match operands.split_first() {
            _ if options.has("-n") => Ok(()),
            Some((script, parameters)) if options.has("-c") => self.subshell(|shell| {
                for number in 1..=9 {
                    shell.set(&number.to_string(), parameters.get(number).map_or(UNKNOWN, String::as_str));
                }
                shell.script(script).map(drop)
            }),
            Some((file, _)) if file != "-" && !options.has("-s") => Ok(()),
            _ => self.script_in_subshell(input),
        }
    }

    fn env(&mut self, args: &[String], input: Output) -> Verdict {
        let (options, rest) = Options::leading(args, "-u -C -S --unset --chdir --split-string");
        let (assignments, command) = rest.split_at(rest.iter().take_while(|arg| arg.contains('=')).count());
        self.subshell(|shell| {
            shell.assign(assignments);
            options.values("-C --chdir").try_for_each(|folder| shell.enter(folder))?;
            match options.value("-S --split-string") {
                Some(start) => shell.script_in_subshell(&format!("{start} {}", command.join(" "))),
                None => shell.child(command, input),
            }
        })
    }

    fn xargs(&mut self, args: &[String], input: &str) -> Verdict {
        let valued = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs";
        let (options, command) = Options::leading(args, valued);
        // Names from a program that is not understood, such as `grep -l`, are most often under the current folder.
        let items =
            input.split_whitespace().map(|item| if item == UNKNOWN { format!("./{item}") } else { item.into() });
        match options.value("-I -J").or(options.has("-i --replace").then_some("{}")) {
            Some(marker) => items.into_iter().try_for_each(|item| self.child_for(command, marker, &item)),
            None => self.child(&command.iter().cloned().chain(items).collect::<Vec<_>>(), UNKNOWN.into()),
        }
    }

    fn child_for(&mut self, command: &[String], marker: &str, item: &str) -> Verdict {
        self.spend(command.iter().map(|arg| arg.matches(marker).count() * item.len()).sum())?;
        self.child(&command.iter().map(|arg| arg.replace(marker, item)).collect::<Vec<_>>(), UNKNOWN.into())
    }

    fn find(&mut self, args: &[String]) -> Verdict<Output> {
        let args = &args[args.iter().take_while(|arg| listed("-H -L -P -E -x", arg)).count()..];
        let (roots, expression) =
            args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
        let mut found: Vec<_> = roots.iter().map(|root| format!("{root}/{UNKNOWN}")).collect();
        if found.is_empty() {
            found.push(format!("./{UNKNOWN}"));
        }
        let mut rest = expression.iter();
        while let Some(primary) = rest.next() {
            match primary.as_str() {
                "-delete" => found.iter().try_for_each(|path| self.change(path, Change::Entry))?,
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    rest.next().map_or(Ok(()), |file| self.change(file, Change::Content))?;
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> = rest.by_ref().take_while(|arg| !listed("; +", arg)).cloned().collect();
                    found.iter().try_for_each(|path| self.child_for(&command, "{}", path))?;
                }
                "-name" | "-iname" | "-path" | "-regex" | "-printf" => _ = rest.next(),
                _ => {}
            }
        }
        Ok(found.join("\n") + "\n")
    }
}
