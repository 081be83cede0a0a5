//! Writes pictures.

use std::io::{self, Write};

/// Writes a PNG a row at a time, from the top. `draw` sets the red, green and blue of every pixel
/// in the row whose number it is given.
pub fn write_png(
    out: &mut dyn Write,
    (width, height): (u32, u32),
    mut draw: impl FnMut(u32, &mut [[u8; 3]]),
) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    let (mut rows, mut row) = (writer.stream_writer()?, vec![[0; 3]; width as usize]);
    for y in 0..height {
        draw(y, &mut row);
        rows.write_all(row.as_flattened())?;
    }
    rows.finish()?;
    Ok(writer.finish()?)
}
