//! Finds how much of a candidate is green, in as few runs of the gates as it can.

use anyhow::Result;

/// `Green` is the proof that a run passed, and `Red` is how one failed.
#[derive(Debug, PartialEq)]
pub struct Finding<Green, Red> {
    /// How many links may land.
    pub green: Option<(usize, Green)>,
    pub trouble: Option<Trouble<Red>>,
}

#[derive(Debug, PartialEq)]
pub enum Trouble<Red> {
    /// The link after the green ones failed twice.
    Culprit(Red),
    /// The last green link failed at first.
    Flake(Red),
    RedTarget(Red),
}

/// `gate` runs the gates on the target with that many of the links.
pub fn search<Green, Red>(
    links: usize,
    mut gate: impl FnMut(usize) -> Result<Result<Green, Red>>,
) -> Result<Finding<Green, Red>> {
    let (mut high, mut red) = match gate(links)? {
        Ok(proof) => return Ok(Finding { green: Some((links, proof)), trouble: None }),
        Err(red) => (links, red),
    };
    let (mut low, mut green) = (0, None);
    while high - low > 1 {
        let middle = low.midpoint(high);
        match gate(middle)? {
            Ok(proof) => (low, green) = (middle, Some((middle, proof))),
            Err(found) => (high, red) = (middle, found),
        }
    }
    let trouble = match gate(high)? {
        Ok(proof) => {
            green = Some((high, proof));
            Trouble::Flake(red)
        }
        Err(again) if low > 0 => Trouble::Culprit(again),
        Err(again) => gate(0)?.map_or_else(Trouble::RedTarget, |_| Trouble::Culprit(again)),
    };
    Ok(Finding { green, trouble: Some(trouble) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(links: usize, mut passes: impl FnMut(usize, usize) -> bool) -> (Finding<usize, usize>, usize) {
        let mut runs = 0;
        let finding = search(links, |count| {
            runs += 1;
            Ok(if passes(count, runs) { Ok(count) } else { Err(count) })
        });
        (finding.unwrap(), runs)
    }

    #[test]
    fn a_bad_link_among_fifty_is_found_in_nine_runs_wherever_it_is() {
        for bad in 1..=50 {
            let (finding, runs) = run(50, |count, _| count < bad);
            let green = (bad > 1).then_some((bad - 1, bad - 1));
            assert_eq!(finding, Finding { green, trouble: Some(Trouble::Culprit(bad)) });
            assert!(runs <= 9, "{runs} runs for link {bad}");
        }
    }

    #[test]
    fn a_gate_that_fails_once_blames_nobody() {
        for links in 1..=20 {
            let (finding, _) = run(links, |_, run| run > 1);
            assert_eq!(finding, Finding { green: Some((links, links)), trouble: Some(Trouble::Flake(links)) });
        }
    }

    #[test]
    fn a_red_target_blames_nobody() {
        assert_eq!(run(7, |_, _| false).0, Finding { green: None, trouble: Some(Trouble::RedTarget(0)) });
    }
}
