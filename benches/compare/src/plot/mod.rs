//! The two plots, as SVG.

mod axis;
mod speed_ups;
mod svg;
mod sweep;

pub use speed_ups::speed_ups;
pub use sweep::sweep;

// These can be told apart with any kind of colour vision.
const BLUE: &str = "#0072b2";
const ORANGE: &str = "#e69f00";
const GREEN: &str = "#009e73";
const PURPLE: &str = "#cc79a7";
