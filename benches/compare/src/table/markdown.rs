//! The syntax of a table.

/// Stands where there is no figure.
pub const NONE: &str = "–";

/// Empty if there are no rows. The first `text_columns` are set left, and the figures right.
pub fn table(headings: &[&str], text_columns: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let escape = |cell: &String| cell.replace('|', "\\|").replace('<', "\\<").replace(['\n', '\r'], " ");
    let body: String = rows.into_iter().map(|row| line(row.iter().map(escape).collect())).collect();
    if body.is_empty() {
        return body;
    }
    let rule =
        (0..headings.len()).map(|column| if column < text_columns { "---" } else { "---:" }.to_owned());
    line(headings.iter().map(|&heading| heading.to_owned()).collect()) + &line(rule.collect()) + &body
}

/// Empty if `table` is.
pub fn section(heading: &str, introduction: &str, table: &str) -> String {
    match (introduction, table) {
        (_, "") => String::new(),
        ("", _) => format!("\n{heading}\n\n{table}"),
        _ => format!("\n{heading}\n\n{introduction}\n\n{table}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_stays_in_its_cell() {
        let rows = [vec!["a|b\n<c>".to_owned(), "1".to_owned()]];
        assert_eq!(table(&["cause", "n"], 1, rows), "| cause | n |\n| --- | ---: |\n| a\\|b \\<c> | 1 |\n");
    }
}
