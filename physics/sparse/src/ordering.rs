//! The fill-reducing ordering: adjacent subdomains merge greedily, smallest resulting interface first, into a binary
//! elimination tree.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Range;

use crate::stage::Stage;

/// A node of the elimination tree. The first nodes are the blocks; a parent comes after its children.
#[derive(Clone, Copy)]
pub struct Subdomain {
    pub parent: Option<u32>,
    pub stage: Stage,
    /// The approximate number of DOFs that it shares with other subdomains.
    pub interface_size: u32,
}

/// Appends the internal nodes to the leaves in `subdomains`. `adjacencies` has (block, block, shared DOF count)
/// triples. On input, each `interface_size` excludes those shared DOFs.
pub fn build_elimination_tree(mut subdomains: Vec<Subdomain>, adjacencies: &[(u32, u32, u32)]) -> Vec<Subdomain> {
    subdomains.reserve(subdomains.len());
    let mut graph = AdjacencyGraph::new(subdomains.len(), adjacencies);
    for &(a, b, shared_dof_count) in adjacencies {
        subdomains[a as usize].interface_size += shared_dof_count;
        subdomains[b as usize].interface_size += shared_dof_count;
    }
    let key_format = MergeKeyFormat::new(2 * subdomains.len());
    // Each subdomain is queued with its cheapest merge. Interfaces mostly grow, so a stale entry is re-queued lazily.
    let find_cheapest_merge = |subdomains: &[Subdomain], graph: &AdjacencyGraph, source: u32| {
        let keys = graph.neighbours(source).iter().map(|&(neighbour, shared_dof_count)| {
            let cost =
                compute_merge_cost(subdomains[source as usize], subdomains[neighbour as usize], shared_dof_count);
            key_format.pack_merge(cost, [source, neighbour])
        });
        keys.min().map(Reverse)
    };
    let mut queue: BinaryHeap<_> =
        (0..subdomains.len() as u32).filter_map(|source| find_cheapest_merge(&subdomains, &graph, source)).collect();
    while let Some(mut top) = queue.peek_mut() {
        let [a, b] = key_format.unpack_indices(top.0);
        let next = match [a, b].map(|subdomain| subdomains[subdomain as usize].parent.is_some()) {
            [true, _] => None,
            [false, true] => find_cheapest_merge(&subdomains, &graph, a),
            [false, false] => {
                let merged = add_parent(&mut subdomains, a, b, graph.merge(a, b));
                find_cheapest_merge(&subdomains, &graph, merged)
            }
        };
        match next {
            Some(next) => *top = next,
            None => drop(PeekMut::pop(top)),
        }
    }
    // Join the disconnected components under one root.
    let roots: Vec<u32> =
        (0..subdomains.len() as u32).filter(|&subdomain| subdomains[subdomain as usize].parent.is_none()).collect();
    roots.into_iter().reduce(|a, b| add_parent(&mut subdomains, a, b, 0));
    subdomains
}

/// The merged interface size plus its growth over the larger of the two. Real subdomains are preferred, since real
/// arithmetic is cheaper.
fn compute_merge_cost(a: Subdomain, b: Subdomain, shared_dof_count: u32) -> u32 {
    let interface_size = a.interface_size + b.interface_size - 2 * shared_dof_count;
    let weight = if a.stage.max(b.stage) == Stage::Real { 5 } else { 6 };
    (2 * interface_size).saturating_sub(a.interface_size.max(b.interface_size)) * weight
}

/// Packs a merge's cost and its two subdomain indices into one `u64`, so that the queue compares them in one step.
/// The indices are exact. The cost saturates in the remaining bits, which can only make the ordering less efficient.
#[derive(Clone, Copy)]
struct MergeKeyFormat {
    index_bits: u32,
}

impl MergeKeyFormat {
    fn new(subdomain_count: usize) -> Self {
        Self { index_bits: subdomain_count.bit_width() }
    }

    fn pack_merge(self, cost: u32, [a, b]: [u32; 2]) -> u64 {
        let cost = u64::from(cost).min(u64::MAX >> (2 * self.index_bits));
        (cost << self.index_bits | u64::from(a)) << self.index_bits | u64::from(b)
    }

    fn unpack_indices(self, key: u64) -> [u32; 2] {
        [key >> self.index_bits, key].map(|field| (field & ((1 << self.index_bits) - 1)) as u32)
    }
}

/// Adjacency lists: each subdomain's neighbours, with the number of DOFs shared with each.
struct AdjacencyGraph {
    entries: Vec<(u32, u32)>,
    /// Each subdomain's range in `entries`. It never grows after construction, since neighbours only merge.
    ranges: Vec<Range<usize>>,
}

impl AdjacencyGraph {
    fn new(subdomain_count: usize, adjacencies: &[(u32, u32, u32)]) -> Self {
        let (mut ranges, mut end) = (vec![0..0; subdomain_count], 0);
        adjacencies.iter().flat_map(|&(a, b, _)| [a, b]).for_each(|subdomain| ranges[subdomain as usize].end += 1);
        for range in &mut ranges {
            (*range, end) = (end..end, end + range.end);
        }
        let mut graph = Self { entries: Vec::with_capacity(4 * end), ranges };
        graph.entries.resize(end, (0, 0));
        for &(a, b, shared_dof_count) in adjacencies {
            graph.add_edge(a, b, shared_dof_count);
            graph.add_edge(b, a, shared_dof_count);
        }
        graph
    }

    fn neighbours(&self, subdomain: u32) -> &[(u32, u32)] {
        &self.entries[self.ranges[subdomain as usize].clone()]
    }

    fn add_edge(&mut self, source: u32, neighbour: u32, shared_dof_count: u32) {
        let range = &mut self.ranges[source as usize];
        match self.entries[range.clone()].iter_mut().find(|(subdomain, _)| *subdomain == neighbour) {
            Some((_, total)) => *total += shared_dof_count,
            None => (self.entries[range.end], range.end) = ((neighbour, shared_dof_count), range.end + 1),
        }
    }

    /// Contracts the neighbours `a` and `b` into a new node. Returns the number of DOFs that they share.
    fn merge(&mut self, a: u32, b: u32) -> u32 {
        let (merged, start, mut separator_size) = (self.ranges.len() as u32, self.entries.len(), 0);
        for entry in self.ranges[a as usize].clone().chain(self.ranges[b as usize].clone()) {
            let (neighbour, shared_dof_count) = self.entries[entry];
            if neighbour == a || neighbour == b {
                separator_size = shared_dof_count;
                continue;
            }
            let (range, mut total) = (&mut self.ranges[neighbour as usize], 0);
            for neighbour_entry in range.clone().rev() {
                if let (subdomain, shared_dof_count) = self.entries[neighbour_entry]
                    && (subdomain == a || subdomain == b)
                {
                    (total, range.end) = (total + shared_dof_count, range.end - 1);
                    self.entries[neighbour_entry] = self.entries[range.end];
                }
            }
            // `total` is 0 on the second visit to a common neighbour of `a` and `b`.
            if total > 0 {
                (self.entries[range.end], range.end) = ((merged, total), range.end + 1);
                self.entries.push((neighbour, total));
            }
        }
        self.ranges.push(start..self.entries.len());
        separator_size
    }
}

fn add_parent(subdomains: &mut Vec<Subdomain>, a: u32, b: u32, shared_dof_count: u32) -> u32 {
    let (merged, interface_size) = (
        subdomains.len() as u32,
        subdomains[a as usize].interface_size + subdomains[b as usize].interface_size - 2 * shared_dof_count,
    );
    let stage = subdomains[a as usize].stage.max(subdomains[b as usize].stage);
    subdomains[a as usize].parent = Some(merged);
    subdomains[b as usize].parent = Some(merged);
    subdomains.push(Subdomain { parent: None, stage, interface_size });
    merged
}
