//! The few shapes that the plots are made of.

pub const WIDTH: f64 = 860.0;
pub const MARGIN: f64 = 24.0;
pub const INK: &str = "#222";
pub const FAINT_INK: &str = "#666";
pub const RULE: &str = "#e4e4e4";

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

pub struct Svg(String);

impl Svg {
    /// A white sheet with a title and a line below it.
    pub fn new(height: f64, title: &str, subtitle: &str) -> Self {
        let title = escape(title);
        let mut svg = Self(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
             font-family='Helvetica, Arial, DejaVu Sans, sans-serif' font-size='12'>\n\
             <title>{title}</title>\n<rect width='{WIDTH}' height='{height}' fill='#fff'/>\n\
             <text x='{MARGIN}' y='32' font-size='17' font-weight='bold' fill='{INK}'>{title}</text>\n"
        ));
        svg.text((MARGIN, 48.0), Anchor::Start, FAINT_INK, subtitle);
        svg
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, (x, y): Point, anchor: Anchor, colour: &str, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let (y, text) = (y + 4.0, escape(text));
        self.0 +=
            &format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}' fill='{colour}'>{text}</text>\n");
    }

    pub fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.0 +=
            &format!("<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='{width}'/>\n");
    }

    pub fn dot(&mut self, (x, y): Point, radius: f64, colour: &str) {
        self.0 += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='{radius}' fill='{colour}' stroke='#fff'/>\n");
    }

    /// One row, below the subtitle.
    pub fn legend(&mut self, entries: &[(&str, &str)]) {
        let mut x = MARGIN + 5.0;
        for (name, colour) in entries {
            self.dot((x, 76.0), 5.5, colour);
            self.text((x + 11.0, 76.0), Anchor::Start, INK, name);
            x += 44.0 + 6.2 * name.len() as f64;
        }
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
