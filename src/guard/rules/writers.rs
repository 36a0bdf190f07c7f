//! Which of their arguments the common file tools change.

use super::Verdict;
use super::options::Options;
use super::places::Change;
use super::walk::Shell;

impl Shell<'_> {
    pub fn file_writer(&mut self, name: &str, args: &[String]) -> Verdict {
        let parse = |valued| Options::parse(args, valued);
        match name {
            "rm" | "rmdir" | "unlink" => self.change_all(parse("").operands, Change::Entry),
            "tee" | "mkfifo" | "sponge" => self.write_all(parse("-m").operands),
            "touch" => self.write_all(parse("-d -r -t --date --reference").operands),
            "truncate" | "shred" => self.write_all(parse("-n -r -s --reference --size").operands),
            "mkdir" => {
                let mut folders = parse("-m --mode").operands;
                folders.retain(|folder| !self.path(folder).is_dir());
                self.write_all(folders)
            }
            "chmod" | "chown" | "chgrp" => {
                let options = parse("");
                // In `chmod -x FILE` the mode looks like an option.
                let setting = usize::from(!options.has("-r -w -x --reference"));
                self.write_all(options.operands.into_iter().skip(setting))
            }
            "cp" | "mv" | "ln" | "install" => {
                self.copy(name, parse("-t -S -m -o -g --target-directory --suffix --mode --owner --group"))
            }
            "rsync" | "scp" => {
                let options = parse("-e -f --exclude --include --filter --exclude-from --files-from");
                let is_local = |target: &&str| options.operands.len() > 1 && !target.contains(':');
                self.write_all(options.operands.last().copied().filter(is_local))
            }
            "dd" => self.write_all(args.iter().filter_map(|arg| arg.strip_prefix("of="))),
            "sed" | "gsed" => self.edit_in_place(parse("-e -f -l --expression --file"), "-e -f --expression --file"),
            "perl" | "ruby" => {
                // What follows the script is the script's own, such as a `-i` that means something else.
                let (mut options, rest) = Options::leading(args, "-e -E -I -M -m -r");
                options.operands.extend(rest.iter().map(String::as_str));
                self.edit_in_place(options, "-e -E")
            }
            "awk" | "gawk" => Some(parse("-f -F -i -v"))
                .filter(|options| options.value("-i") == Some("inplace"))
                .map_or(Ok(()), |options| self.edit_in_place(options, "-f")),
            "sort" => self.write_all(parse("-o -k -t -S -T --output").value("-o --output")),
            "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" => {
                let options = parse("-S -T");
                let only_reads = options.has("-c -l -t --stdout --list --test");
                if only_reads { Ok(()) } else { self.write_all(options.operands) }
            }
            "curl" => {
                let options = parse("-o -d -u -A -F -H -X -w --output --output-dir --data --header");
                let named_by_server = options.has("-O --remote-name").then_some(".");
                self.write_all(options.value("--output-dir").or(options.value("-o --output")).or(named_by_server))
            }
            "wget" => {
                let targets = "-O -P --output-document --directory-prefix";
                let options = parse(targets);
                let default = (!options.has("--spider") && !options.operands.is_empty()).then_some(".");
                self.write_all(options.value(targets).or(default))
            }
            "tar" => self.tar(args),
            "unzip" => {
                let options = parse("-d");
                self.write_all((!options.has("-c -l -p -t -v -Z")).then(|| options.value("-d").unwrap_or(".")))
            }
            "patch" => {
                let options = parse("-d -i -o -p --directory --input --output");
                let target = options.value("-o --output").or(options.operands.first().copied());
                let target = target.or(options.value("-d --directory")).unwrap_or(".");
                self.write_all((!options.has("--dry-run --version")).then_some(target))
            }
            _ => Ok(()),
        }
    }

    /// A `-` is standard output.
    pub fn write_all<'w>(&mut self, files: impl IntoIterator<Item = &'w str>) -> Verdict {
        self.change_all(files.into_iter().filter(|file| *file != "-"), Change::Content)
    }

    fn change_all<'w>(&mut self, files: impl IntoIterator<Item = &'w str>, change: Change) -> Verdict {
        files.into_iter().filter(|file| !file.is_empty()).try_for_each(|file| self.change(file, change))
    }

    fn copy(&mut self, name: &str, mut options: Options<'_>) -> Verdict {
        if name == "install" && options.has("-d --directory") {
            return self.write_all(options.operands);
        }
        let target = match options.value("-t --target-directory") {
            None if name == "ln" && options.operands.len() == 1 => Some("."),
            None => options.operands.pop(),
            folder => folder,
        };
        let Some(target) = target else { return Ok(()) };
        if name == "mv" {
            self.change_all(options.operands.iter().copied(), Change::Entry)?;
        }
        let into_folder = self.path(target).is_dir() && !options.has("-T --no-target-directory");
        let replaces_link = name == "ln" && options.has("-n -h --no-dereference");
        let replaces_name = replaces_link || (name != "cp" && !into_folder);
        self.change(target, if replaces_name { Change::Entry } else { Change::Content })
    }

    /// Without one of `script_options`, the first operand is the script.
    fn edit_in_place(&mut self, options: Options<'_>, script_options: &str) -> Verdict {
        if !options.has("-i --in-place") {
            return Ok(());
        }
        let script = usize::from(!options.has(script_options));
        // The empty operand is the backup suffix in BSD's `sed -i ''`.
        self.write_all(options.operands.into_iter().filter(|operand| !operand.is_empty()).skip(script))
    }

    fn tar(&mut self, args: &[String]) -> Verdict {
        let mut args = args.to_vec();
        if let Some(bundle) = args.first_mut().filter(|first| !first.starts_with('-')) {
            // In `tar cfz FILE` the letters need no dash and come in any order.
            *bundle = format!("-{}{}", bundle.replace('f', ""), if bundle.contains('f') { "f" } else { "" });
        }
        let options = Options::parse(&args, "-f -C -I -T -X --file --directory --exclude");
        if options.has("-x --extract") && !options.has("-O --to-stdout") {
            self.write_all([options.value("-C --directory").unwrap_or(".")])
        } else {
            self.write_all(options.value("-f --file").filter(|_| options.has("-c -r -u --create --append --update")))
        }
    }
}
