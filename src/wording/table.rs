//! A table and a labelled line, before either is laid out.

/// A label, and what stands under it.
pub type Note = (&'static str, String);

#[derive(Clone, Debug)]
pub struct TextTable {
    /// A title that starts with `>` is that of a column of figures, which is set to the right.
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(|title| (*title).to_owned()).collect();
        Self { header, rows: rows.into_iter().collect() }
    }

    pub fn first(mut self, rows: usize) -> Self {
        self.rows.truncate(rows);
        self
    }

    pub fn reversed(mut self) -> Self {
        self.rows.reverse();
        self
    }
}
