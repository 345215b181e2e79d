//! A sweep-line algorithm that finds the strips of a section in which two facets, or one facet and the surroundings,
//! are mutually visible.
//!
//! The section's curves are split into chains that are monotone in the offset. Chains never intersect, so their order
//! along the sweep line changes only at events, where a pair of chains begins or ends.

use crate::facet::Facet;
use crate::lattice::LineFamily;
use crate::section::{Section, Vertex};

/// The sentinel facet or chain index that denotes the surroundings.
pub const SURROUNDINGS: u32 = u32::MAX;

/// The lines between `start_offset` and `end_offset` that run from `source_facet` to `target_facet`.
#[derive(Clone, Copy, Debug)]
pub struct Strip {
    pub source_facet: u32,
    pub target_facet: u32,
    pub start_offset: f64,
    pub end_offset: f64,
}

#[derive(Debug, Default)]
pub struct Strips {
    pub internal: Vec<Strip>,
    /// The strips whose source or target is `SURROUNDINGS`.
    pub escaping: Vec<Strip>,
}

/// A part of one facet, along which the offset is monotone.
#[derive(Clone, Copy, Debug)]
struct Segment {
    start_offset: f64,
    end_offset: f64,
    /// The z coordinate at `start_offset`.
    start_z: f64,
    facet_index: u32,
}

#[derive(Clone, Copy, Debug)]
struct Chain {
    /// The offset up to which strips have been emitted. `segment_index` is the segment at that offset.
    processed_offset: f64,
    segment_index: usize,
    /// Lines exit the solid through this chain. If true, its segments are stored by ascending offset; otherwise by
    /// descending offset.
    is_exit: bool,
}

/// A local extremum of the offset along a curve, at which two chains begin (`is_insertion`) or end.
#[derive(Clone, Copy, Debug)]
struct SweepEvent {
    offset: f64,
    z: f64,
    entry_chain: u32,
    exit_chain: u32,
    is_insertion: bool,
}

#[derive(Debug, Default)]
pub struct Sweep {
    segments: Vec<Segment>,
    chains: Vec<Chain>,
    events: Vec<SweepEvent>,
    /// The chains that intersect the sweep line, by ascending z: an entry and an exit for each solid, between two
    /// `SURROUNDINGS` sentinels.
    active_chains: Vec<u32>,
    strips: Strips,
}

impl Chain {
    /// Advances to the segment that contains the offsets just above `offset`. Returns that segment's largest offset.
    #[inline]
    fn advance_to_offset(&mut self, segments: &[Segment], offset: f64) -> f64 {
        loop {
            let segment = &segments[self.segment_index];
            let end_offset = if self.is_exit { segment.end_offset } else { segment.start_offset };
            if end_offset > offset {
                return end_offset;
            }
            self.segment_index = if self.is_exit { self.segment_index + 1 } else { self.segment_index - 1 };
        }
    }
}

impl Sweep {
    /// Returns the strips of `lines`, or `None` if the curves of `section` intersect.
    pub fn compute_strips(&mut self, section: &Section, facets: &[Facet], lines: &LineFamily) -> Option<&Strips> {
        self.segments.clear();
        self.chains.clear();
        self.events.clear();
        self.strips.internal.clear();
        self.strips.escaping.clear();
        for curve in &section.curves {
            self.add_curve(&section.vertices[curve.clone()], facets, lines);
        }
        // At equal offsets removals sort first, so an active chain always extends beyond the current offset.
        self.events.sort_unstable_by(|a, b| a.offset.total_cmp(&b.offset).then(a.is_insertion.cmp(&b.is_insertion)));
        self.active_chains.clear();
        self.active_chains.extend([SURROUNDINGS; 2]);
        for index in 0..self.events.len() {
            let event = self.events[index];
            if event.is_insertion {
                self.insert_chains(&event, facets, lines);
            } else {
                self.remove_chains(&event)?;
            }
        }
        Some(&self.strips)
    }

    fn add_curve(&mut self, vertices: &[Vertex], facets: &[Facet], lines: &LineFamily) {
        let first_segment_index = self.segments.len();
        // Adding zero converts −0 to +0, which `total_cmp` would otherwise distinguish.
        let compute_offset = |point| lines.compute_offset(point) + 0.0;
        let (mut start_offset, mut z) = (compute_offset(vertices[0].position), vertices[0].position.z);
        for [from, to] in vertices.array_windows() {
            let facet_index = from.facet_index;
            let mut push_segment = |point| {
                let end_offset = compute_offset(point);
                if end_offset != start_offset {
                    self.segments.push(Segment { start_offset, end_offset, start_z: z, facet_index });
                }
                (start_offset, z) = (end_offset, point.z);
            };
            if let Some(point) = facets[facet_index as usize].find_tangent_point(lines, from.position, to.position) {
                push_segment(point);
            }
            push_segment(to.position);
        }

        let segments = &mut self.segments[first_segment_index..];
        let is_ascending = |segment: &Segment| segment.end_offset > segment.start_offset;
        let Some(last_segment) = segments.last() else { return };
        let mut was_ascending = is_ascending(last_segment);
        let local_minimum_index = segments
            .iter()
            .position(|segment| !std::mem::replace(&mut was_ascending, is_ascending(segment)) && was_ascending);
        segments.rotate_left(local_minimum_index.unwrap_or(0));

        let (first_event_index, mut segment_index) = (self.events.len(), first_segment_index);
        for monotone_run in segments.chunk_by(|a, b| is_ascending(a) == is_ascending(b)) {
            let (chain_index, is_exit, Segment { start_offset: offset, start_z: z, .. }) =
                (self.chains.len() as u32, is_ascending(&monotone_run[0]), monotone_run[0]);
            let previous_chain_index = chain_index.wrapping_sub(1);
            let end_index = segment_index + monotone_run.len();
            if is_exit {
                self.chains.push(Chain { processed_offset: offset, segment_index, is_exit });
                self.events.push(SweepEvent {
                    offset,
                    z,
                    entry_chain: previous_chain_index,
                    exit_chain: chain_index,
                    is_insertion: true,
                });
            } else {
                self.chains.push(Chain {
                    processed_offset: monotone_run[monotone_run.len() - 1].end_offset,
                    segment_index: end_index - 1,
                    is_exit,
                });
                self.events.push(SweepEvent {
                    offset,
                    z,
                    entry_chain: chain_index,
                    exit_chain: previous_chain_index,
                    is_insertion: false,
                });
            }
            segment_index = end_index;
        }
        self.events[first_event_index].entry_chain = self.chains.len() as u32 - 1;
    }

    fn insert_chains(&mut self, event: &SweepEvent, facets: &[Facet], lines: &LineFamily) {
        let is_below = |&chain: &u32| {
            let mut chain = self.chains[chain as usize];
            chain.advance_to_offset(&self.segments, event.offset);
            let facet = &facets[self.segments[chain.segment_index].facet_index as usize];
            if (facet.from.z < event.z) == (facet.to.z < event.z) {
                return facet.from.z < event.z;
            }
            facet
                .from
                .lerp(
                    facet.to,
                    facet.compute_intersection_fraction(lines, event.offset, if chain.is_exit { 1.0 } else { -1.0 }),
                )
                .z
                < event.z
        };
        let insertion_index = self.active_chains[1..self.active_chains.len() - 1].partition_point(is_below);
        let pair = if insertion_index % 2 == 0 {
            self.emit_strips(insertion_index, event.offset);
            [event.entry_chain, event.exit_chain]
        } else {
            [event.exit_chain, event.entry_chain]
        };
        self.active_chains.extend(pair);
        let old_length = self.active_chains.len() - 2;
        self.active_chains.copy_within(insertion_index + 1..old_length, insertion_index + 3);
        self.active_chains[insertion_index + 1..insertion_index + 3].copy_from_slice(&pair);
    }

    fn remove_chains(&mut self, event: &SweepEvent) -> Option<()> {
        let active_index =
            self.active_chains.iter().position(|&chain| chain == event.entry_chain || chain == event.exit_chain)?;
        let pair = [self.active_chains[active_index], self.active_chains[active_index + 1]];
        if active_index % 2 == 1 && pair == [event.entry_chain, event.exit_chain] {
            self.emit_strips(active_index - 1, event.offset);
            self.emit_strips(active_index + 1, event.offset);
        } else if active_index % 2 == 0 && pair == [event.exit_chain, event.entry_chain] {
            self.emit_strips(active_index, event.offset);
        } else {
            return None;
        }
        self.active_chains.drain(active_index..active_index + 2);
        Some(())
    }

    /// Emits the strips up to `max_offset` in the gap above `active_chains[active_index]`. `active_index` is even.
    fn emit_strips(&mut self, active_index: usize, max_offset: f64) {
        let chain_indices =
            [self.active_chains[active_index], self.active_chains[active_index + 1]].map(|chain| chain as usize);
        let mut chains = chain_indices.map(|chain_index| self.chains.get(chain_index).copied());
        let Some(mut start_offset) = chains[0].or(chains[1]).map(|chain| chain.processed_offset) else { return };
        let strips =
            if chains.iter().all(Option::is_some) { &mut self.strips.internal } else { &mut self.strips.escaping };
        while start_offset < max_offset {
            let (mut end_offset, mut facet_indices) = (max_offset, [SURROUNDINGS; 2]);
            for (chain, facet_index) in chains.iter_mut().zip(&mut facet_indices) {
                if let Some(chain) = chain {
                    let segment_end = chain.advance_to_offset(&self.segments, start_offset);
                    end_offset = if segment_end < end_offset { segment_end } else { end_offset };
                    *facet_index = self.segments[chain.segment_index].facet_index;
                }
            }
            strips.push(Strip {
                source_facet: facet_indices[0],
                target_facet: facet_indices[1],
                start_offset,
                end_offset,
            });
            start_offset = end_offset;
        }
        for (chain_index, chain) in chain_indices.into_iter().zip(chains) {
            if let Some(chain) = chain {
                self.chains[chain_index] = Chain { processed_offset: max_offset, ..chain };
            }
        }
    }
}
