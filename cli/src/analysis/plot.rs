//! Measurements and verdicts over time, in characters.

use jiff::Timestamp;
use serin_crds::AnalysisPhase;

use crate::output::Text;
use crate::output::marks::Mark;

const WIDTH: usize = 64;
const HEIGHT: usize = 9;
const MARGIN: usize = 10;

pub struct Point {
    pub time: Timestamp,
    pub value: f64,
    pub phase: AnalysisPhase,
}

fn column(time: Timestamp, [start, end]: [Timestamp; 2]) -> usize {
    let share = time.duration_since(start).as_secs_f64() / end.duration_since(start).as_secs_f64();
    ((share * WIDTH as f64) as usize).min(WIDTH - 1)
}

/// Where several fall into one cell, the worst is shown.
fn paint(cell: &mut Option<AnalysisPhase>, phase: AnalysisPhase) {
    use AnalysisPhase::{Error, Failed, Inconclusive, Successful};
    let rank = |phase| [Successful, Inconclusive, Error, Failed].iter().position(|it| *it == phase);
    *cell = [*cell, Some(phase)].into_iter().flatten().max_by_key(|phase| rank(*phase));
}

fn line(label: &str, cells: &[Option<AnalysisPhase>]) -> Text {
    let glyph = |cell: &Option<AnalysisPhase>| cell.map_or(" ".into(), |phase| Mark::of(phase.as_str()).icon());
    cells.iter().map(glyph).fold(format!("{label:>MARGIN$} ┤").into(), Text::then)
}

pub fn chart(points: &[Point], span: [Timestamp; 2]) -> Vec<Text> {
    let values = || points.iter().map(|point| point.value);
    let Some((low, high)) = values().reduce(f64::min).zip(values().reduce(f64::max)) else {
        return vec![format!("{:MARGIN$} no measurement had a number", "").into()];
    };
    let top = if high > low { HEIGHT - 1 } else { 0 };
    let mut rows = vec![[None; WIDTH]; top + 1];
    for Point { time, value, phase } in points {
        paint(
            &mut rows[(((value - low) / (high - low) * top as f64).round() as usize).min(top)][column(*time, span)],
            *phase,
        );
    }
    let label = |row: usize| match low + (high - low) * row as f64 / top.max(1) as f64 {
        _ if !row.is_multiple_of(4) => String::new(),
        value if value == 0.0 || (1e-3..1e4).contains(&value.abs()) => format!("{value:.4}"),
        value => format!("{value:.2e}"),
    };
    rows.iter().enumerate().rev().map(|(row, cells)| line(&label(row), cells)).collect()
}

pub fn strip(label: &str, verdicts: &[(Timestamp, AnalysisPhase)], span: [Timestamp; 2]) -> Text {
    let mut cells = [None; WIDTH];
    verdicts.iter().for_each(|(time, phase)| paint(&mut cells[column(*time, span)], *phase));
    line(label, &cells)
}

pub fn axis([start, end]: [Timestamp; 2]) -> Text {
    format!("{:MARGIN$}  {:<half$}{:>half$}", "", format!("{start:.0}"), format!("{end:.0}"), half = WIDTH / 2).into()
}
