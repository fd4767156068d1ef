use std::ops::Range;

use ratatui::layout::Rect;

/// The rows of a list that fit in `area`, with the chosen one in the middle where it can be.
pub(crate) fn in_sight(chosen: usize, rows: usize, area: Rect) -> Range<usize> {
    let height = usize::from(area.height);
    let first = chosen.saturating_sub(height / 2).min(rows.saturating_sub(height));
    first..rows.min(first + height)
}
