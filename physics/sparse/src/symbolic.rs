//! The symbolic factorisation: numbers the degrees of freedom (DOFs) in elimination order and builds the assembly tree
//! of fronts.

use std::ops::Range;
use std::sync::Arc;

use crate::dense::pad_to_lanes;
use crate::index_lists::IndexLists;
use crate::ordering::{Subdomain, build_elimination_tree};
pub use crate::stage::Stage;

/// A supervariable: the DOFs of one vertex, edge or element interior, which have the same sparsity pattern.
#[derive(Clone, Copy)]
pub struct DofGroup {
    pub dof_count: u32,
    /// If true, blocks that share this group are adjacent in the ordering's graph.
    pub is_edge: bool,
    pub role: DofRole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DofRole {
    Eliminated,
    /// Not eliminated: static condensation leaves the Schur complement on these DOFs. Some block must use them.
    Retained,
    /// Prescribed by a Dirichlet condition, and excluded from the system.
    Fixed,
}

/// A dense element or face matrix on some DOF groups.
pub struct Block {
    pub stage: Stage,
    /// Its range in `block_groups`, the concatenated group indices of all blocks.
    pub groups: Range<usize>,
}

#[derive(Clone, Default)]
pub struct SymbolicFront {
    pub stage: Stage,
    pub(crate) parent_stage: Stage,
    /// The front's DOFs, ascending. The first `pivot_count` are consecutive and fully summed, and are eliminated here.
    pub(crate) dofs: Vec<u32>,
    pub(crate) pivot_count: usize,
    /// See [`SymbolicFactorisation::factor_range`].
    pub(crate) factor_range: Range<usize>,
}

impl SymbolicFront {
    /// The front must have a pivot.
    #[inline(always)]
    pub(crate) fn pivot_dofs(&self) -> Range<usize> {
        self.dofs[0] as usize..self.dofs[0] as usize + self.pivot_count
    }

    /// The number of `f64` values in one padded column.
    pub(crate) fn column_length(&self) -> usize {
        self.stage.component_count() * pad_to_lanes(self.dofs.len())
    }
}

pub struct SymbolicFactorisation {
    /// In postorder: children before parents.
    pub fronts: Vec<SymbolicFront>,
    /// Each group's first DOF. Eliminated DOFs are numbered first, then retained ones in group order, then fixed ones.
    pub first_dofs: Vec<u32>,
    pub free_dof_count: usize,
    pub dof_count: usize,
    /// The number of `f64` values in one matrix's columns of L, for each stage.
    pub factor_lengths: [usize; 3],
    pub tree: Arc<AssemblyTree>,
}

/// The fronts and their blocks, without DOF numbers. It serves a mesh at any polynomial order.
pub struct AssemblyTree {
    fronts: Vec<SymbolicFront>,
    /// Each front's blocks.
    pub(crate) blocks: IndexLists,
    /// Each front's child fronts, in reverse order of factorisation.
    pub(crate) children: IndexLists,
    /// For each group, the index of the front that eliminates it, if any does.
    elimination_fronts: Vec<Option<u32>>,
}

impl AssemblyTree {
    pub fn new(groups: &[DofGroup], blocks: &[Block], block_groups: &[u32]) -> Self {
        let free_groups = |block: usize| iter_free_groups(groups, &blocks[block], block_groups);
        let mut last_owner = vec![None; groups.len()];
        let mut adjacencies = Vec::with_capacity(2 * blocks.len());
        let mut leaves: Vec<_> =
            blocks.iter().map(|&Block { stage, .. }| Subdomain { parent: None, stage, interface_size: 0 }).collect();
        for (block, leaf) in leaves.iter_mut().enumerate() {
            for group in free_groups(block).filter(|&group| groups[group].is_edge) {
                // The extra DOF accounts for the edge's vertices.
                let (previous_block, shared_dof_count) =
                    (last_owner[group].replace(block as u32), groups[group].dof_count + 1);
                adjacencies.extend(previous_block.map(|other| (other, block as u32, shared_dof_count)));
                leaf.interface_size += if groups[group].role == DofRole::Retained { shared_dof_count } else { 0 };
            }
        }
        let subdomains = build_elimination_tree(leaves, &adjacencies);

        // A group is eliminated at the lowest common ancestor of all its blocks.
        let mut elimination_nodes: Vec<Option<u32>> = vec![None; groups.len()];
        for block in 0..blocks.len() {
            for group in free_groups(block).filter(|&group| groups[group].role == DofRole::Eliminated) {
                elimination_nodes[group] = Some(find_common_ancestor(
                    &subdomains,
                    elimination_nodes[group].unwrap_or(block as u32),
                    block as u32,
                ));
            }
        }
        let mut pivot_counts = vec![0; subdomains.len()];
        for (group, elimination_node) in groups.iter().zip(&elimination_nodes) {
            elimination_node.inspect(|&subdomain| pivot_counts[subdomain as usize] += group.dof_count);
        }
        let (front_indices, fronts, children) = amalgamate_fronts(&subdomains, pivot_counts);
        let blocks = IndexLists::from_pairs(fronts.len(), front_indices.iter().copied().zip(0..blocks.len() as u32));
        let to_front = |subdomain: Option<u32>| Some(front_indices[subdomain? as usize] as u32);
        Self { fronts, blocks, children, elimination_fronts: elimination_nodes.into_iter().map(to_front).collect() }
    }
}

fn iter_free_groups(groups: &[DofGroup], block: &Block, block_groups: &[u32]) -> impl Iterator<Item = usize> {
    let group_indices = block_groups[block.groups.clone()].iter().map(|&group| group as usize);
    group_indices.filter(|&group| groups[group].role != DofRole::Fixed)
}

impl SymbolicFactorisation {
    pub fn new(groups: &[DofGroup], blocks: &[Block], block_groups: &[u32]) -> Self {
        Self::from_tree(Arc::new(AssemblyTree::new(groups, blocks, block_groups)), groups, blocks, block_groups)
    }

    /// `tree` must belong to the same blocks and groups. The groups' DOF counts may differ.
    pub fn from_tree(tree: Arc<AssemblyTree>, groups: &[DofGroup], blocks: &[Block], block_groups: &[u32]) -> Self {
        let free_groups = |block: usize| {
            iter_free_groups(groups, &blocks[block], block_groups).filter(|&group| groups[group].dof_count > 0)
        };
        let (elimination_fronts, mut fronts) = (&tree.elimination_fronts, tree.fronts.clone());
        for (group, front_index) in groups.iter().zip(elimination_fronts) {
            front_index.inspect(|&front_index| fronts[front_index as usize].pivot_count += group.dof_count as usize);
        }

        let mut next_dofs = Vec::with_capacity(fronts.len());
        let mut dof_count = 0;
        for front in &fronts {
            next_dofs.push(dof_count);
            dof_count += front.pivot_count as u32;
        }
        let mut next_retained_dof = dof_count;
        dof_count +=
            groups.iter().filter(|group| group.role == DofRole::Retained).map(|group| group.dof_count).sum::<u32>();
        let free_dof_count = dof_count as usize;
        let assign_first_dof = |(group, front_index): (&DofGroup, &Option<u32>)| {
            let uneliminated_counter =
                if group.role == DofRole::Retained { &mut next_retained_dof } else { &mut dof_count };
            let counter = front_index.map_or(uneliminated_counter, |front_index| &mut next_dofs[front_index as usize]);
            *counter += group.dof_count;
            *counter - group.dof_count
        };
        let first_dofs: Vec<u32> = groups.iter().zip(elimination_fronts).map(assign_first_dof).collect();

        // Each front's interface (non-pivot) DOFs as runs, one per group: (first DOF, DOF count).
        let (mut runs, mut interface_ranges) =
            (Vec::<(u32, u32)>::new(), Vec::<Range<usize>>::with_capacity(fronts.len()));
        let (mut interface, mut last_seen_front, mut factor_lengths) =
            (Vec::new(), vec![u32::MAX; free_dof_count], [0; 3]);
        for (index, (front, &pivot_end)) in (0..).zip(fronts.iter_mut().zip(&next_dofs)) {
            let mut size = front.pivot_count;
            let mut add_run = |run: (u32, u32)| {
                if run.0 >= pivot_end && std::mem::replace(&mut last_seen_front[run.0 as usize], index) != index {
                    interface.push(run);
                    size += run.1 as usize;
                }
            };
            for &child in &tree.children[index as usize] {
                runs[interface_ranges[child as usize].clone()].iter().for_each(|&run| add_run(run));
            }
            for &block in &tree.blocks[index as usize] {
                free_groups(block as usize).for_each(|group| add_run((first_dofs[group], groups[group].dof_count)));
            }
            interface.sort_unstable_by_key(|&(start, _)| start);
            front.dofs.reserve_exact(size);
            front.dofs.extend(pivot_end - front.pivot_count as u32..pivot_end);
            interface.iter().for_each(|&(start, size)| front.dofs.extend(start..start + size));
            interface_ranges.push(runs.len()..runs.len() + interface.len());
            runs.append(&mut interface);
            let factor_length = &mut factor_lengths[front.stage as usize];
            front.factor_range = *factor_length..*factor_length + front.pivot_count * front.column_length();
            *factor_length = front.factor_range.end;
        }
        Self { fronts, first_dofs, free_dof_count, dof_count: dof_count as usize, factor_lengths, tree }
    }

    /// The range of the columns of L of `front` for `matrix_index`, within the buffer of the front's stage.
    pub(crate) fn factor_range(&self, front: &SymbolicFront, matrix_index: usize) -> Range<usize> {
        let offset =
            if front.stage == Stage::Real { 0 } else { matrix_index * self.factor_lengths[front.stage as usize] };
        offset + front.factor_range.start..offset + front.factor_range.end
    }
}

fn find_common_ancestor(subdomains: &[Subdomain], mut a: u32, mut b: u32) -> u32 {
    while a != b {
        let lower = if a < b { &mut a } else { &mut b };
        *lower = subdomains[*lower as usize].parent.expect("every subdomain except the root has a parent");
    }
    a
}

/// Node amalgamation: merges a subdomain into its parent if a separate front would cost more than it saves.
/// Returns each subdomain's front index, the fronts in postorder, which keeps few Schur complements pending, and each
/// front's children.
fn amalgamate_fronts(
    subdomains: &[Subdomain],
    mut pivot_counts: Vec<u32>,
) -> (Vec<usize>, Vec<SymbolicFront>, IndexLists) {
    // Both cost models are in approximate CPU cycles.
    let elimination_cost = |stage: Stage, pivot_count: f64, interface_size: f64| {
        pivot_count * (interface_size + pivot_count / 2.0 + 4.0).powi(2) * stage.component_count().pow(2) as f64 / 10.0
    };
    let extend_add_cost =
        |stage: Stage, interface_size: f64| 300.0 + interface_size * interface_size * stage.component_count() as f64;
    let mut has_own_front = vec![true; subdomains.len()];
    let mut descendant_front_counts = vec![0; subdomains.len()];
    for (index, subdomain) in subdomains.iter().enumerate() {
        let Some(parent_index) = subdomain.parent.map(|parent| parent as usize) else { continue };
        let (pivot_count, interface_size, parent) =
            (f64::from(pivot_counts[index]), f64::from(subdomain.interface_size), subdomains[parent_index]);
        let separate_cost = elimination_cost(subdomain.stage, pivot_count, interface_size)
            + extend_add_cost(subdomain.stage, interface_size);
        if elimination_cost(parent.stage, pivot_count, f64::from(parent.interface_size + pivot_counts[parent_index]))
            < separate_cost
        {
            has_own_front[index] = false;
            pivot_counts[parent_index] += pivot_counts[index];
        }
        descendant_front_counts[parent_index] += descendant_front_counts[index] + usize::from(has_own_front[index]);
    }
    let front_count = has_own_front.iter().filter(|&&is_own_front| is_own_front).count();
    let mut fronts: Vec<SymbolicFront> = std::iter::repeat_with(SymbolicFront::default).take(front_count).collect();
    let mut parent_fronts = vec![None; front_count];
    // From the root down, each subtree takes the highest front indices that are still free in its parent's range.
    let (mut front_indices, mut free_range_ends) = (vec![0; subdomains.len()], vec![front_count; subdomains.len()]);
    for (index, subdomain) in subdomains.iter().enumerate().rev() {
        let parent_index = subdomain.parent.map(|parent| parent as usize);
        if let Some(parent_index) = parent_index {
            free_range_ends[index] = free_range_ends[parent_index];
            free_range_ends[parent_index] -= descendant_front_counts[index] + usize::from(has_own_front[index]);
            front_indices[index] = front_indices[parent_index];
        }
        if has_own_front[index] {
            free_range_ends[index] -= 1;
            let front_index = free_range_ends[index];
            front_indices[index] = front_index;
            fronts[front_index].stage = subdomain.stage;
            let parent = parent_index.map_or(front_index, |parent_index| front_indices[parent_index]);
            fronts[front_index].parent_stage = fronts[parent].stage;
            parent_fronts[front_index] = parent_index.map(|_| parent);
        }
    }
    let links = parent_fronts.iter().enumerate().rev().filter_map(|(child, &parent)| Some((parent?, child as u32)));
    (front_indices, fronts, IndexLists::from_pairs(front_count, links))
}
