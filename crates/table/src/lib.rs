//! Formats aligned tables, as plain text or as Markdown.

use anstyle::Style;

/// The shortest delimiter that every Markdown parser accepts.
const MIN_MARKDOWN_WIDTH: usize = 3;

/// A table with left-aligned text columns, followed by right-aligned numeric columns.
pub struct Table {
    /// The header, then the body.
    rows: Vec<Vec<String>>,
    text_column_count: usize,
}

impl Table {
    /// Each of `rows` must have one cell for each cell of `header`.
    pub fn new(
        header: &[&str],
        text_column_count: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let header = header.iter().map(ToString::to_string).collect();
        Self {
            rows: [header].into_iter().chain(rows).collect(),
            text_column_count,
        }
    }

    /// Separates the columns by two spaces, and prints the header in `header_style`.
    pub fn to_text(&self, header_style: Style) -> String {
        let widths = self.compute_widths(0);
        let mut lines = self.pad_rows(&widths, "  ");
        lines[0] = format!("{header_style}{}{header_style:#}", lines[0]);
        lines.join("\n") + "\n"
    }

    /// The cells are padded, so that the source is readable on a terminal too.
    pub fn to_markdown(&self) -> String {
        let widths = self.compute_widths(MIN_MARKDOWN_WIDTH);
        let delimiters = widths.iter().enumerate().map(|(column, width)| {
            "-".repeat(width - 1)
                + if column < self.text_column_count {
                    "-"
                } else {
                    ":"
                }
        });
        let mut lines = self.pad_rows(&widths, " | ");
        lines.insert(1, Vec::from_iter(delimiters).join(" | "));
        lines.iter().map(|line| format!("| {line} |\n")).collect()
    }

    fn compute_widths(&self, min_width: usize) -> Vec<usize> {
        let compute_width = |column: usize| {
            let lengths = self.rows.iter().map(|row| row[column].chars().count());
            lengths.fold(min_width, usize::max)
        };
        (0..self.rows[0].len()).map(compute_width).collect()
    }

    fn pad_rows(&self, widths: &[usize], separator: &str) -> Vec<String> {
        let pad_row = |row: &Vec<String>| {
            let cells = row.iter().zip(widths).enumerate();
            let cells =
                cells.map(
                    |(column, (cell, &width))| match column < self.text_column_count {
                        true => format!("{cell:<width$}"),
                        false => format!("{cell:>width$}"),
                    },
                );
            Vec::from_iter(cells).join(separator)
        };
        self.rows.iter().map(pad_row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_table() -> Table {
        let rows = [["énergie", "7"], ["dot", "12"]];
        Table::new(
            &["kernel", "n"],
            1,
            rows.map(|row| row.map(String::from).to_vec()),
        )
    }

    #[test]
    fn text_is_aligned_by_characters_and_only_the_header_is_styled() {
        assert_eq!(
            create_table().to_text(Style::new().bold()),
            "\x1b[1mkernel    n\x1b[0m\nénergie   7\ndot      12\n"
        );
    }

    #[test]
    fn markdown_marks_numeric_columns_as_right_aligned() {
        assert_eq!(
            create_table().to_markdown(),
            "| kernel  |   n |\n| ------- | --: |\n| énergie |   7 |\n| dot     |  12 |\n"
        );
    }
}
