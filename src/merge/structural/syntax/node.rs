//! A syntax node that knows its text.

#[derive(Clone, Copy)]
pub struct Node<'t> {
    inner: tree_sitter::Node<'t>,
    source: &'t str,
}

impl<'t> Node<'t> {
    pub fn new(inner: tree_sitter::Node<'t>, source: &'t str) -> Self {
        Self { inner, source }
    }

    pub fn kind(self) -> &'t str {
        self.inner.kind()
    }

    pub fn start(self) -> usize {
        self.inner.start_byte()
    }

    pub fn end(self) -> usize {
        self.inner.end_byte()
    }

    pub fn column(self) -> usize {
        self.inner.start_position().column
    }

    pub fn lines(self) -> (usize, usize) {
        (self.inner.start_position().row, self.inner.end_position().row)
    }

    pub fn text(self) -> &'t str {
        &self.source[self.inner.byte_range()]
    }

    /// The text from the start of this node to the start of `inner`.
    pub fn text_before(self, inner: Self) -> &'t str {
        &self.source[self.start()..inner.start()]
    }

    pub fn unquoted(self) -> &'t str {
        self.text().trim_matches(['"', '\'', '`'])
    }

    pub fn is_comment(self) -> bool {
        matches!(self.kind(), "comment" | "line_comment" | "block_comment")
    }

    /// The children, without comments and the newlines that some grammars make tokens of.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.inner.walk();
        let mut more = cursor.goto_first_child();
        let all = std::iter::from_fn(move || {
            let child = more.then(|| Self::new(cursor.node(), self.source))?;
            more = cursor.goto_next_sibling();
            Some(child)
        });
        all.filter(|child| !child.is_comment() && (child.inner.is_named() || !child.text().trim().is_empty()))
    }

    pub fn named_children(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.inner.is_named())
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.inner.child_by_field_name(name).map(|child| Self::new(child, self.source))
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        let mut cursor = self.inner.walk();
        let children = self.inner.children_by_field_name(name, &mut cursor).filter(|child| child.is_named());
        children.map(|child| Self::new(child, self.source)).collect()
    }

    pub fn field_text(self, name: &str) -> Option<&'t str> {
        self.field(name).map(Self::text)
    }

    pub fn parent(self) -> Option<Self> {
        self.inner.parent().map(|parent| Self::new(parent, self.source))
    }

    /// The `key` and `value` fields of each child that has both.
    pub fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        self.children().filter_map(|pair| Some((pair.field("key")?, pair.field("value")?)))
    }
}
