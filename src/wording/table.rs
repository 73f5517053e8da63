//! A table and a labelled line, before either is laid out.

/// A label, and what stands under it.
pub type Note = (&'static str, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub title: String,
    pub align: Align,
}

pub fn left(title: &str) -> Column {
    Column { title: title.into(), align: Align::Left }
}

/// For figures.
pub fn right(title: &str) -> Column {
    Column { title: title.into(), align: Align::Right }
}

#[derive(Clone, Debug)]
pub struct TextTable {
    pub header: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(header: &[Column], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self { header: header.to_vec(), rows: rows.into_iter().collect() }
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
