//! The three inputs of a merge.

#[derive(Debug, Clone, Copy)]
pub struct Versions<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Versions<T> {
    pub fn as_ref(&self) -> Versions<&T> {
        Versions { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Versions<U> {
        Versions { base: f(self.base), ours: f(self.ours), theirs: f(self.theirs) }
    }

    pub fn try_map<U, E>(self, mut f: impl FnMut(T) -> Result<U, E>) -> Result<Versions<U>, E> {
        Ok(Versions { base: f(self.base)?, ours: f(self.ours)?, theirs: f(self.theirs)? })
    }

    pub fn all(self, test: impl FnMut(T) -> bool) -> bool {
        [self.base, self.ours, self.theirs].into_iter().all(test)
    }

    /// The version that holds every change, if there is one. Versions are compared by `view`.
    pub fn pick_by<V: PartialEq>(self, view: impl Fn(&T) -> V) -> Option<T> {
        let Versions { base, ours, theirs } = self.as_ref().map(view);
        if theirs == base || theirs == ours {
            Some(self.ours)
        } else if ours == base {
            Some(self.theirs)
        } else {
            None
        }
    }
}

impl<T: Copy + PartialEq> Versions<T> {
    pub fn pick(self) -> Option<T> {
        self.pick_by(|version| *version)
    }

    /// For matters of style, where either answer will do.
    pub fn pick_or_ours(self) -> T {
        self.pick().unwrap_or(self.ours)
    }
}
