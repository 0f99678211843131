//! A table whose cells are worded and rounded, for the terminal, Markdown and the pages to lay out.

/// The last column is text, and the others are numbers.
pub struct TextTable {
    pub title: &'static str,
    pub heads: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    /// `None` if there are no rows.
    pub(crate) fn new(
        title: &'static str,
        heads: &[&'static str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Option<Self> {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        (!rows.is_empty()).then(|| Self { title, heads: heads.to_vec(), rows })
    }
}
