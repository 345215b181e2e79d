//! Random finite-element problems, and their dense reference solutions.

use faer::Mat;
use faer::linalg::solvers::Solve;
use num_complex::Complex64;
use proptest::prelude::{Strategy, any};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::support::generate_values;
use crate::assembly::AssemblyTarget;
use crate::numeric::{AssemblyContext, NumericFactorisation, SingularMatrix};
use crate::symbolic::{Block, DofGroup, DofRole, Stage, SymbolicFactorisation};

pub const STAGES: [Stage; 3] = [Stage::Real, Stage::Complex, Stage::Varying];

#[derive(Clone, Copy, Debug)]
pub struct ProblemSpec {
    pub seed: u64,
    pub block_count: usize,
    /// The graph has at least this many connected components, if it has as many blocks.
    pub component_count: usize,
    /// A block shares groups with this many preceding blocks of its component. A small value gives a deep tree.
    pub bandwidth: usize,
    pub max_group_size: u32,
    pub last_stage: Stage,
    pub frequency_count: usize,
    pub retained_probability: f64,
}

pub fn generate_spec() -> impl Strategy<Value = ProblemSpec> {
    (any::<u64>(), 1..40usize, 1..10usize, 1..12u32, 0..3usize, 1..4usize).prop_map(
        |(seed, block_count, bandwidth, max_group_size, stage_index, frequency_count)| ProblemSpec {
            seed,
            block_count,
            component_count: 1,
            bandwidth,
            max_group_size,
            last_stage: STAGES[stage_index],
            frequency_count,
            retained_probability: 0.0,
        },
    )
}

/// A block's modes, and its full square matrices by columns.
pub struct Element {
    pub stage: Stage,
    pub dofs: Vec<usize>,
    pub signs: Vec<f64>,
    stiffness: Vec<f64>,
    mass: Vec<f64>,
}

impl Element {
    /// K is positive definite, and M is positive semidefinite or, in `Stage::Real`, zero.
    pub fn randomise_matrices(&mut self, rng: &mut ChaCha8Rng) {
        let size = self.dofs.len();
        self.stiffness = generate_gram_matrix(rng, size, size);
        self.stiffness.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += 0.5);
        self.mass = generate_gram_matrix(rng, size, if self.stage == Stage::Real { 0 } else { size / 2 + 1 });
    }
}

fn generate_gram_matrix(rng: &mut ChaCha8Rng, size: usize, rank: usize) -> Vec<f64> {
    let vectors: Vec<_> = (0..rank).map(|_| generate_values(rng, size)).collect();
    (0..size * size)
        .map(|index| vectors.iter().map(|vector| vector[index % size] * vector[index / size]).sum())
        .collect()
}

pub struct Problem {
    pub groups: Vec<DofGroup>,
    pub elements: Vec<Element>,
    pub angular_frequencies: Vec<f64>,
    pub symbolic: SymbolicFactorisation,
    pub rng: ChaCha8Rng,
}

impl Problem {
    pub fn new(spec: ProblemSpec) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(spec.seed);
        let groups: Vec<_> = (0..2 * spec.block_count).map(|_| generate_group(&mut rng, spec)).collect();
        let (mut blocks, mut block_groups, mut stage) = (Vec::new(), Vec::new(), spec.last_stage);
        for block in 0..spec.block_count {
            // Stages come in runs, as materials do, so that whole subtrees have an early stage.
            if block > 0 && rng.random_bool(0.3) {
                stage = STAGES[rng.random_range(0..=spec.last_stage as usize)];
            }
            let start = block_groups.len();
            block_groups.extend(select_block_groups(&mut rng, spec, block));
            blocks.push(Block { stage, groups: start..block_groups.len() });
        }
        let symbolic = SymbolicFactorisation::new(&groups, &blocks, &block_groups);
        let list_dofs = |&group: &u32| {
            let first_dof = symbolic.first_dofs[group as usize] as usize;
            first_dof..first_dof + groups[group as usize].dof_count as usize
        };
        let mut elements = Vec::new();
        for block in &blocks {
            let dofs: Vec<_> = block_groups[block.groups.clone()].iter().flat_map(list_dofs).collect();
            let signs = generate_values(&mut rng, dofs.len()).into_iter().map(f64::signum).collect();
            let element = Element { stage: block.stage, dofs, signs, stiffness: Vec::new(), mass: Vec::new() };
            elements.push_mut(element).randomise_matrices(&mut rng);
        }
        let angular_frequencies = (0..spec.frequency_count).map(|_| 10f64.powf(rng.random_range(-2.0..3.0))).collect();
        Self { groups, elements, angular_frequencies, symbolic, rng }
    }

    pub fn count_dofs(&self, role: DofRole) -> usize {
        self.groups.iter().filter(|group| group.role == role).map(|group| group.dof_count as usize).sum()
    }

    /// Returns a value for every DOF, fixed ones included.
    pub fn generate_load(&mut self) -> Vec<Complex64> {
        let parts = generate_values(&mut self.rng, 2 * self.symbolic.dof_count);
        parts.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im)).collect()
    }

    pub fn factorise_matrices(&self, first_solved_stage: Stage) -> Result<NumericFactorisation, SingularMatrix> {
        let mut factors = NumericFactorisation::new(&self.symbolic, self.angular_frequencies.len(), first_solved_stage);
        factors.factorise_stages(&self.symbolic, &STAGES, &mut |block, context| self.assemble_block(block, context))?;
        Ok(factors)
    }

    pub fn assemble_block(&self, block: usize, context: &mut AssemblyContext) -> Result<(), SingularMatrix> {
        let Element { stage, dofs, signs, stiffness, mass } = &self.elements[block];
        context.targets.clear();
        for (mode, (&dof, &sign)) in (0..).zip(dofs.iter().zip(signs)) {
            context.targets.extend(context.dof_rows.get(dof).map(|&row| AssemblyTarget { row, mode, sign }));
        }
        for (front, &omega) in context.fronts.iter_mut().zip(&self.angular_frequencies) {
            match stage {
                Stage::Real => front.add_matrix(context.targets, dofs.len(), [(stiffness, 1.0)]),
                _ => front.add_matrix(context.targets, dofs.len(), [(stiffness, 1.0), (mass, omega)]),
            }
        }
        Ok(())
    }

    pub fn solve_load(
        &self,
        factors: &NumericFactorisation,
        matrix_index: usize,
        load: &[Complex64],
    ) -> Vec<Complex64> {
        let (mut re, mut im): (Vec<_>, Vec<_>) = load.iter().map(|value| (value.re, value.im)).unzip();
        factors.solve_in_place(&self.symbolic, matrix_index, &mut [&mut re, &mut im]);
        re.into_iter().zip(im).map(|(re, im)| Complex64::new(re, im)).collect()
    }

    /// Returns K + jωM on all DOFs.
    fn assemble_dense(&self, matrix_index: usize) -> Mat<Complex64> {
        let mut matrix = Mat::zeros(self.symbolic.dof_count, self.symbolic.dof_count);
        for Element { dofs, signs, stiffness, mass, .. } in &self.elements {
            for (index, (&stiffness, &mass)) in stiffness.iter().zip(mass).enumerate() {
                let (i, j) = (index % dofs.len(), index / dofs.len());
                matrix[(dofs[i], dofs[j])] +=
                    signs[i] * signs[j] * Complex64::new(stiffness, self.angular_frequencies[matrix_index] * mass);
            }
        }
        matrix
    }

    /// Returns the solution on the free DOFs, followed by `load` on the fixed ones.
    pub fn compute_reference_solution(&self, matrix_index: usize, load: &[Complex64]) -> Vec<Complex64> {
        let (matrix, size) = (self.assemble_dense(matrix_index), self.symbolic.free_dof_count);
        let solution = solve_leading_block(&matrix, &Mat::from_fn(size, 1, |row, _| load[row]));
        solution.col(0).iter().chain(&load[size..]).copied().collect()
    }

    /// Returns A₂₂ − A₂₁ A₁₁⁻¹ A₁₂, where block 1 is eliminated and block 2 is retained.
    pub fn compute_reference_schur_complement(&self, matrix_index: usize) -> Mat<Complex64> {
        let matrix = self.assemble_dense(matrix_index);
        let (offset, size) = (self.count_dofs(DofRole::Eliminated), self.count_dofs(DofRole::Retained));
        let solved = solve_leading_block(&matrix, &Mat::from_fn(offset, size, |i, j| matrix[(i, offset + j)]));
        Mat::from_fn(size, size, |i, j| {
            let update: Complex64 = (0..offset).map(|k| matrix[(offset + i, k)] * solved[(k, j)]).sum();
            matrix[(offset + i, offset + j)] - update
        })
    }
}

fn generate_group(rng: &mut ChaCha8Rng, spec: ProblemSpec) -> DofGroup {
    let role = if rng.random_bool(spec.retained_probability) {
        DofRole::Retained
    } else if rng.random_bool(0.15) {
        DofRole::Fixed
    } else {
        DofRole::Eliminated
    };
    DofGroup { dof_count: rng.random_range(0..=spec.max_group_size), is_edge: rng.random_bool(0.7), role }
}

/// Block b introduces groups 2b and 2b + 1, and shares up to four groups that earlier blocks introduced.
fn select_block_groups(rng: &mut ChaCha8Rng, spec: ProblemSpec, block: usize) -> Vec<u32> {
    let list_groups = |block: usize| [2 * block as u32, 2 * block as u32 + 1];
    let neighbours = (0..=block).rev().step_by(spec.component_count).skip(1).take(spec.bandwidth);
    let mut groups: Vec<u32> = neighbours.flat_map(list_groups).collect();
    groups.shuffle(rng);
    groups.truncate(rng.random_range(1..=4));
    groups.extend(list_groups(block));
    groups.shuffle(rng);
    groups
}

/// Solves with the leading `rhs.nrows()` rows and columns of `matrix` = K + jM, by faer's pivoted LU of the real form
/// [K −M; M K]. faer's complex LDLᵀ and Cholesky are Hermitian, and would give a wrong answer.
fn solve_leading_block(matrix: &Mat<Complex64>, rhs: &Mat<Complex64>) -> Mat<Complex64> {
    let real_form = Mat::from_fn(2 * rhs.nrows(), 2 * rhs.nrows(), |i, j| {
        let Complex64 { re, im } = matrix[(i / 2, j / 2)];
        [[re, -im], [im, re]][i % 2][j % 2]
    });
    let real_rhs = Mat::from_fn(2 * rhs.nrows(), rhs.ncols(), |i, j| [rhs[(i / 2, j)].re, rhs[(i / 2, j)].im][i % 2]);
    let solution = real_form.partial_piv_lu().solve(real_rhs);
    Mat::from_fn(rhs.nrows(), rhs.ncols(), |i, j| Complex64::new(solution[(2 * i, j)], solution[(2 * i + 1, j)]))
}
