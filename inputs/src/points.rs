//! Files of points in the plane.

use std::path::Path;

use crate::error::{Error, Problem};
use crate::limits;
use crate::text::{self, Role, Table, Text, number};

const X: Role = Role(&["x", "lon", "lng", "long", "longitude", "easting"]);
const Y: Role = Role(&["y", "lat", "latitude", "northing"]);

/// Reads finite `[x, y]` points, one a line, from a file or from standard input if `path` is `-`.
///
/// Where there are more than two columns of numbers, a header must name `x` and `y`, or
/// `longitude` and `latitude`.
///
/// # Errors
/// If the file cannot be opened, or is broken, ambiguous or too large.
pub fn read_points(path: impl AsRef<Path>) -> Result<Vec<[f32; 2]>, Error> {
    text::read(path.as_ref(), read)
}

fn read(text: Text) -> Result<Vec<[f32; 2]>, Problem> {
    let mut points = Vec::new();
    let table = Table::sniff(&text, &[X, Y], false)?;
    if table.is_empty() {
        return Ok(points);
    }
    let [x, y] = columns(&table).map_err(|problem| problem.at(table.first_line))?;
    text.fold(
        table.first_line,
        &mut points,
        |_, lines| {
            let (mut piece, mut fields) = (Vec::new(), Vec::new());
            lines.parse_each(|line| {
                if table.value_row(line.text, &mut fields)? {
                    piece.push([
                        number::finite(fields[x], table.mark, "x coordinate")?,
                        number::finite(fields[y], table.mark, "y coordinate")?,
                    ]);
                }
                Ok(())
            })?;
            Ok(piece)
        },
        |points, piece| {
            limits::check_list((points.len() + piece.len()) as u64, "points", 8)?;
            points.extend(piece);
            Ok(())
        },
    )?;
    Ok(points)
}

fn columns(table: &Table) -> Result<[usize; 2], Problem> {
    if let (Some(x), Some(y)) = (table.named(X), table.named(Y)) {
        return Ok([x, y]);
    }
    if let Some(pair) = table.named_pair([X, Y]) {
        return Ok(pair);
    }
    let mut columns = table.data_columns(2);
    if columns.len() > 2 {
        columns.retain(|&at| table.numeric[at]);
    }
    match columns[..] {
        [x, y] => Ok([x, y]),
        [] | [_] => {
            Err(Problem::new("there are not two columns of numbers", "write one point a line, as `x, y`"))
        }
        _ => Err(Problem::new(
            format!("any of {} columns could be x and y", columns.len()),
            "add a header that names them `x` and `y`, and write numbers with a decimal point",
        )),
    }
}
