//! Seeded Latin hypercube sampling. A point is computed when it is needed, from its strata and its index.

use inducta_study::{Study, limits};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::error::Error;

/// Determines the points of a [`LatinHypercube`], on any machine.
#[derive(Clone, Debug, PartialEq)]
pub struct HypercubePlan {
    /// Each variable's (min, max). A range with min = max fixes its variable.
    pub ranges: Vec<(f64, f64)>,
    /// Ascending sample counts. The first is that of a Latin hypercube: each range has that many equal strata, with one
    /// point in each. Each later one keeps the earlier points, and adds points in its own strata that they leave empty.
    pub sizes: Vec<usize>,
    pub seed: u64,
}

impl HypercubePlan {
    /// Samples the whole range of each variable of `study`.
    pub fn from_study(study: &Study, sizes: Vec<usize>, seed: u64) -> Self {
        Self { ranges: study.variables.iter().map(|variable| (variable.min, variable.max)).collect(), sizes, seed }
    }

    pub fn sample_count(&self) -> usize {
        self.sizes.last().copied().unwrap_or(0)
    }

    /// Returns the bytes that its hypercube takes, or an error if it exceeds the limit.
    pub fn estimate_memory(&self) -> Result<usize, Error> {
        let (sample_count, variable_count, limit) =
            (self.sample_count(), self.ranges.len(), limits::MAX_SAMPLED_VALUES);
        if sample_count * variable_count > limit {
            return Err(Error::InvalidSetting(format!(
                "{sample_count} samples of {variable_count} variables exceed the limit of {limit} sampled values; \
                 use at most {} samples",
                limit / variable_count
            )));
        }
        Ok(sample_count * variable_count * size_of::<u32>())
    }
}

pub struct LatinHypercube {
    ranges: Vec<(f64, f64)>,
    /// One for each size of the plan.
    extensions: Vec<Extension>,
}

/// The points from `first_index` up to `size`.
struct Extension {
    first_index: usize,
    size: usize,
    /// For each variable, the stratum of each point.
    strata: Vec<Vec<u32>>,
    /// Positioned at the first point's offsets within its strata.
    rng: ChaCha8Rng,
}

impl LatinHypercube {
    pub fn new(HypercubePlan { ranges, sizes, seed }: &HypercubePlan) -> Self {
        let mut hypercube = Self { ranges: ranges.clone(), extensions: Vec::new() };
        for &size in sizes {
            let (first_index, mut rng) = (hypercube.sample_count(), ChaCha8Rng::seed_from_u64(*seed));
            // Stream 1 splits the training data.
            rng.set_stream(2 * first_index as u64);
            let mut is_occupied = vec![vec![false; size]; if first_index > 0 { ranges.len() } else { 0 }];
            for index in 0..first_index {
                for (column, fraction) in is_occupied.iter_mut().zip(hypercube.iter_fractions(index)) {
                    column[((fraction * size as f64) as usize).min(size - 1)] = true;
                }
            }
            let draw_strata = |variable_index: usize| {
                let is_empty =
                    |&stratum: &u32| is_occupied.get(variable_index).is_none_or(|column| !column[stratum as usize]);
                let mut strata: Vec<u32> = (0..size as u32).filter(is_empty).collect();
                strata.shuffle(&mut rng);
                strata[..size - first_index].to_vec()
            };
            let strata = (0..ranges.len()).map(draw_strata).collect();
            hypercube.extensions.push(Extension { first_index, size, strata, rng });
        }
        hypercube
    }

    pub fn sample_count(&self) -> usize {
        self.extensions.last().map_or(0, |extension| extension.size)
    }

    /// `index` must be less than the sample count.
    pub fn compute_point(&self, index: usize) -> Vec<f64> {
        let pairs = self.iter_fractions(index).zip(&self.ranges);
        pairs.map(|(fraction, &(min, max))| (min + fraction * (max - min)).min(max)).collect()
    }

    pub fn iter_points(&self) -> impl ExactSizeIterator<Item = Vec<f64>> {
        (0..self.sample_count()).map(|index| self.compute_point(index))
    }

    /// The coordinates of point `index`, from 0 to 1.
    fn iter_fractions(&self, index: usize) -> impl Iterator<Item = f64> {
        let extension = &self.extensions[self.extensions.partition_point(|extension| extension.size <= index)];
        let (row, mut rng) = (index - extension.first_index, extension.rng.clone());
        // Each offset takes two 32-bit words.
        rng.set_word_pos(rng.get_word_pos() + (2 * row * self.ranges.len()) as u128);
        extension
            .strata
            .iter()
            .map(move |strata| (f64::from(strata[row]) + rng.random::<f64>()) / extension.size as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANGES: [(f64, f64); 3] = [(-40.0, 40.0), (1e3, 8e3), (0.0, 1.0)];

    fn sample_points(sizes: &[usize], seed: u64) -> Vec<Vec<f64>> {
        LatinHypercube::new(&HypercubePlan { ranges: RANGES.into(), sizes: sizes.into(), seed }).iter_points().collect()
    }

    fn list_strata(points: &[Vec<f64>], variable_index: usize, stratum_count: usize) -> Vec<usize> {
        let (min, max) = RANGES[variable_index];
        let to_stratum =
            |point: &Vec<f64>| (stratum_count as f64 * (point[variable_index] - min) / (max - min)) as usize;
        let mut strata: Vec<_> = points.iter().map(to_stratum).collect();
        strata.sort_unstable();
        strata
    }

    #[test]
    fn puts_one_point_in_each_stratum_if_sizes_are_multiples() {
        for sizes in [&[500][..], &[50, 100, 500]] {
            for variable_index in 0..RANGES.len() {
                assert_eq!(list_strata(&sample_points(sizes, 1), variable_index, 500), Vec::from_iter(0..500));
            }
        }
    }

    #[test]
    fn keeps_earlier_points_and_adds_others_in_empty_strata() {
        let points = sample_points(&[70, 100], 3);
        assert_eq!(points[..70], sample_points(&[70], 3));
        for variable_index in 0..RANGES.len() {
            let [earlier, added] = [&points[..70], &points[70..]].map(|part| list_strata(part, variable_index, 100));
            assert!(added.is_sorted_by(|a, b| a < b) && added.iter().all(|stratum| !earlier.contains(stratum)));
        }
    }

    /// Stored databases were drawn from one generator, in order.
    #[test]
    fn equals_sequential_draws() {
        for (size, seed) in [(1, 1), (37, 2), (200, 3), (201, 4)] {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let columns = RANGES.map(|range| {
                let mut strata = Vec::from_iter(0..size as u32);
                strata.shuffle(&mut rng);
                (range, strata)
            });
            for (index, point) in sample_points(&[size], seed).into_iter().enumerate() {
                let expected = columns.iter().map(|((min, max), strata)| {
                    min + (f64::from(strata[index]) + rng.random::<f64>()) / size as f64 * (max - min)
                });
                assert!(expected.eq(point), "point {index} of {size}");
            }
        }
    }
}
