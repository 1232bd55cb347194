//! The report's main figures as SVG: a panel of bars for each, on a scale of its own.

use std::fmt::{self, Display, Formatter};

use super::{Report, Row, Section, describe, number};
use crate::figures::Figure;
use crate::plan::Scenario;

const COLUMNS: usize = 3;
const MARGIN: usize = 20;
const PANEL_WIDTH: usize = 320;
const NAME_WIDTH: usize = 84;
const BAR_WIDTH: f64 = 130.0;
const LINE: usize = 20;
/// Told apart with any kind of colour vision.
const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#999999", "#cc79a7"];

pub struct Chart<'a>(pub &'a Report);

fn panels(section: &Section) -> Vec<&Row> {
    use Figure::*;
    let figures: &[Figure] = match section.scenario {
        Scenario::Storm => {
            &[StormCpu, PeakRss, StartCpu, IdleCpu, Writes, StormApiCpu, StormSeconds, AbortSeconds, ReplicaSetSeconds]
        }
        Scenario::DefaultQps | Scenario::OneNamespace => &[StormCpu, PeakRss, StormSeconds],
        Scenario::Fleet10k | Scenario::Fleet20k => &[StormCpu, PeakRss, StartCpu],
        Scenario::LongAnalysis => &[AnalysisCpu, PeakRss, QueryRate],
        Scenario::Soak => &[StormCpu, PeakRss, SoakGrowth],
        Scenario::Flood => &[AloneSeconds, BesideSeconds, FloodSlowdown],
        Scenario::Scaling => &[PollingCpu, PeakRss, PushP99],
        Scenario::Jobset => &[RestartSeconds, RestartRequests, RestartCpu],
        Scenario::HangingProvider => &[RateAlone, RateBeside, LateBeside],
        Scenario::NoisyTenants => &[PeakRss, LeaseLateness, SlowestAbort],
        Scenario::Replicas => &[RssOfOne, RssOfTwo, RssOfFour],
    };
    figures.iter().filter_map(|figure| section.rows.iter().find(|row| row.figure == Some(*figure))).collect()
}

fn panel_height(section: &Section) -> usize {
    (section.outcomes.len() + 2) * LINE
}

fn section_height(section: &Section) -> usize {
    LINE * 3 / 2 + panels(section).len().div_ceil(COLUMNS) * panel_height(section)
}

fn text(out: &mut Formatter, x: f64, y: usize, style: &str, text: &str) -> fmt::Result {
    writeln!(out, r#"<text x="{x:.1}" y="{y}" {style}>{}</text>"#, text.replace('&', "&amp;").replace('<', "&lt;"))
}

impl Chart<'_> {
    fn panel(&self, out: &mut Formatter, section: &Section, row: &Row, left: usize, top: usize) -> fmt::Result {
        text(out, left as f64, top, "", &row.label)?;
        let longest = row.values.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
        for (index, (outcome, value)) in section.outcomes.iter().zip(&row.values).enumerate() {
            let Some(value) = value else { continue };
            let rank = self.0.controllers.iter().position(|name| *name == outcome.controller).unwrap_or_default();
            let (x, y, width) = (left + NAME_WIDTH, top + (index + 1) * LINE, (value / longest * BAR_WIDTH).max(1.0));
            text(out, x as f64 - 6.0, y, r##"text-anchor="end" fill="#555""##, &outcome.controller)?;
            let colour = COLOURS[rank % COLOURS.len()];
            writeln!(out, r#"<rect x="{x}" y="{}" width="{width:.1}" height="14" fill="{colour}"/>"#, y - 11)?;
            let ratio = row.ratio.filter(|_| rank == 0).map(|ratio| format!(" ({}×)", number(ratio)));
            text(out, x as f64 + width + 5.0, y, "", &(number(*value) + &ratio.unwrap_or_default()))?;
        }
        Ok(())
    }
}

impl Display for Chart<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let width = COLUMNS * PANEL_WIDTH + 2 * MARGIN;
        let height = self.0.sections.iter().map(section_height).sum::<usize>() + MARGIN;
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        )?;
        writeln!(out, r#"<title>Load test</title><rect width="100%" height="100%" fill="white"/>"#)?;
        let mut top = MARGIN * 3 / 2;
        for section in &self.0.sections {
            let plan = section.outcomes.first().map(|outcome| describe(&outcome.plan)).unwrap_or_default();
            let title = format!("{}: {plan}", section.scenario);
            text(out, MARGIN as f64, top, r#"font-size="14" font-weight="bold""#, &title)?;
            for (index, row) in panels(section).into_iter().enumerate() {
                let below = LINE * 5 / 4 + index / COLUMNS * panel_height(section);
                self.panel(out, section, row, MARGIN + index % COLUMNS * PANEL_WIDTH, top + below)?;
            }
            top += section_height(section);
        }
        writeln!(out, "</svg>")
    }
}
