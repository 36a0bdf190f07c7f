//! Splits a program's arguments into options and operands, as getopt does.

/// Lists of option names are written as one string, such as `"-t --target-directory"`.
pub fn listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub struct Options<'a> {
    options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before a `--`, if there was one.
    pub before_dashes: Option<usize>,
}

impl<'a> Options<'a> {
    /// Options may follow operands. Those named in `valued` take a value.
    pub fn parse(args: &'a [String], valued: &str) -> Self {
        let (mut all, mut rest) = Self::leading(args, valued);
        while let Some((operand, after)) = rest.split_first() {
            all.operands.push(operand);
            rest = if all.before_dashes.is_some() { after } else { all.read(after, valued) };
        }
        all
    }

    /// Reads options up to the first operand, and returns the arguments from there on.
    pub fn leading(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut leading = Self { options: Vec::new(), operands: Vec::new(), before_dashes: None };
        let rest = leading.read(args, valued);
        (leading, rest)
    }

    fn read(&mut self, args: &'a [String], valued: &str) -> &'a [String] {
        let mut args = args.iter();
        while let Some(arg) = args.as_slice().first().filter(|arg| arg.len() > 1 && arg.starts_with('-')) {
            args.next();
            let mut next_value = || args.next().map(String::as_str);
            if arg == "--" {
                self.before_dashes = Some(self.operands.len());
                break;
            } else if arg.starts_with("--") {
                self.options.push(match arg.split_once('=') {
                    Some((name, value)) => (name.into(), Some(value)),
                    None => (arg.clone(), listed(valued, arg).then(next_value).flatten()),
                });
                continue;
            }
            for (at, letter) in arg.char_indices().skip(1) {
                let name = format!("-{letter}");
                if listed(valued, &name) {
                    let attached = &arg[at + letter.len_utf8()..];
                    self.options.push((name, if attached.is_empty() { next_value() } else { Some(attached) }));
                    break;
                }
                self.options.push((name, None));
            }
        }
        args.as_slice()
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| listed(names, name))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| listed(names, name)).filter_map(|(_, value)| *value)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    /// Whether the first operand, which is often a subcommand, is one of `names`.
    pub fn starts_with(&self, names: &str) -> bool {
        self.operands.first().is_some_and(|first| listed(names, first))
    }
}
