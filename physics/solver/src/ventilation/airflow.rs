//! Shares the throats' areas among the chambers, as the max-min fair flow from the exterior.
//!
//! The set of chambers with the least ratio of opening area to wall area gets that ratio, and uses up its openings. The
//! rest is treated likewise. Unlike a list of nested cavities, this is continuous in all areas for any network.

use std::collections::VecDeque;

use super::chambers::Chambers;

/// Returns the opening ratio of each chamber, at most `max_ratio`.
pub fn compute_opening_ratios(chambers: &Chambers, max_ratio: f64) -> Vec<f64> {
    let Chambers { wall_areas, openings, exterior_index, .. } = chambers;
    let (mut ratios, mut inflows) = (vec![max_ratio; wall_areas.len()], vec![0.0; wall_areas.len()]);
    inflows[*exterior_index] = f64::INFINITY;
    // Each group is in ascending order. A minimum cut at its mean ratio splits it, unless all have that ratio.
    let mut groups: Vec<Vec<usize>> = vec![(0..wall_areas.len()).collect()];
    while let Some(group) = groups.pop() {
        let sum_values = |values: &[f64]| group.iter().map(|&chamber| values[chamber]).sum::<f64>();
        let mean_ratio = sum_values(&inflows) / sum_values(wall_areas);
        let ratio = if mean_ratio < max_ratio { mean_ratio.max(0.0) } else { max_ratio };
        let to_local_opening = |(ends, area): &([usize; 2], f64)| {
            Some(([group.binary_search(&ends[0]).ok()?, group.binary_search(&ends[1]).ok()?], *area))
        };
        let local_openings: Vec<_> = openings.iter().filter_map(to_local_opening).collect();
        let excesses = group.iter().map(|&chamber| inflows[chamber] - ratio * wall_areas[chamber]).collect();
        let is_supplied = find_minimum_cut(excesses, &local_openings);
        if is_supplied.iter().all(|&value| value == is_supplied[0]) {
            group.iter().for_each(|&chamber| ratios[chamber] = ratio);
            continue;
        }
        for (ends, area) in local_openings.into_iter().filter(|([a, b], _)| is_supplied[*a] != is_supplied[*b]) {
            ends.into_iter().for_each(|end| inflows[group[end]] += if is_supplied[end] { -area } else { area });
        }
        groups.extend([true, false].map(|side| {
            group.iter().zip(&is_supplied).filter(|(_, value)| **value == side).map(|(&chamber, _)| chamber).collect()
        }));
    }
    ratios
}

/// Moves positive `excesses` to negative ones within the capacities of `links`, by the method of Edmonds and Karp.
/// Returns, for each node, whether some remaining excess could still reach it.
fn find_minimum_cut(mut excesses: Vec<f64>, links: &[([usize; 2], f64)]) -> Vec<bool> {
    // Arc 2i runs along link i, and arc 2i + 1 against it.
    let mut capacities: Vec<f64> = links.iter().flat_map(|&(_, capacity)| [capacity; 2]).collect();
    let get_tail = |arc: usize| links[arc / 2].0[arc % 2];
    let mut leaving_arcs = vec![Vec::new(); excesses.len()];
    (0..capacities.len()).for_each(|arc| leaving_arcs[get_tail(arc)].push(arc));
    loop {
        let mut is_reached: Vec<bool> = excesses.iter().map(|&excess| excess > 0.0).collect();
        let mut queue: VecDeque<usize> = (0..excesses.len()).filter(|&node| is_reached[node]).collect();
        let mut arriving_arcs = vec![None; excesses.len()];
        let sink = loop {
            let Some(node) = queue.pop_front() else { return is_reached };
            if excesses[node] < 0.0 {
                break node;
            }
            for &arc in leaving_arcs[node].iter().filter(|&&arc| capacities[arc] > 0.0) {
                let head = get_tail(arc ^ 1);
                if !std::mem::replace(&mut is_reached[head], true) {
                    arriving_arcs[head] = Some(arc);
                    queue.push_back(head);
                }
            }
        };
        let path: Vec<usize> =
            std::iter::successors(arriving_arcs[sink], |&arc| arriving_arcs[get_tail(arc)]).collect();
        let source = path.last().map_or(sink, |&arc| get_tail(arc));
        let flow = path.iter().map(|&arc| capacities[arc]).fold(excesses[source].min(-excesses[sink]), f64::min);
        for arc in path {
            capacities[arc] -= flow;
            capacities[arc ^ 1] += flow;
        }
        excesses[source] -= flow;
        excesses[sink] += flow;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divides_openings_in_series_and_in_parallel() {
        // Chambers 1 and 2 share the opening 0-1. Chamber 3 has two openings, 4 is sealed, and 5 is wide open.
        let openings = vec![([0, 1], 3.0), ([1, 2], 50.0), ([0, 3], 1.0), ([3, 5], 1.0), ([5, 0], 90.0), ([2, 6], 0.5)];
        let wall_areas = vec![7.0, 10.0, 15.0, 8.0, 1.0, 20.0, 50.0];
        let chambers = Chambers { wall_areas, openings, exterior_index: 0, intervals: Vec::new() };
        assert_eq!(compute_opening_ratios(&chambers, 1.0), [1.0, 0.1, 0.1, 0.25, 0.0, 1.0, 0.01]);
    }
}
