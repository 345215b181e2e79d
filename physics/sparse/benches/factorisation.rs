//! Compares the multifrontal LDLᵀ with faer's sparse solvers on eddy-current matrices K + jωM, on one thread:
//!
//! `cargo bench -p inducta-sparse --features faer-sparse`
//!
//! faer's complex LDLᵀ is Hermitian, so its correct methods are the complex LU (COLAMD ordering, the only one it has)
//! and the LDLᵀ of the quasi-definite real form [K −ωM; −ωM −K] (AMD ordering). faer receives assembled matrices and
//! reuses its symbolic analysis and its memory. The multifrontal time includes the assembly of the element matrices.

use std::time::Duration;

use cpu_time::ProcessTime;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::linalg::lu::{NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Conj, MatMut, Par, Side};
use inducta_sparse::assembly::AssemblyTarget;
use inducta_sparse::dense::pad_to_lanes;
use inducta_sparse::numeric::{AssemblyContext, NumericFactorisation, SingularMatrix};
use inducta_sparse::symbolic::{Block, DofGroup, DofRole, Stage, SymbolicFactorisation};
use num_complex::Complex64;

// The program's allocator. The system's would charge faer page faults for every large allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// (elements per side, polynomial order). The solver's default magnetic order is 4, and 5 in conductors.
const GRIDS: [(usize, usize); 4] = [(16, 4), (16, 6), (32, 4), (56, 4)];
const ROUND_COUNT: usize = 7;
/// The largest accepted difference between two methods' solutions, relative to the largest entry.
const TOLERANCE: f64 = 1e-9;

/// A basis function's DOF.
#[derive(Clone, Copy)]
struct Mode {
    group: usize,
    index_in_group: usize,
    /// The row in the assembled matrix; `None` on the Dirichlet boundary.
    row: Option<usize>,
}

/// A square of unit quadrilaterals with a tensor-product Bernstein basis. A work piece (`Stage::Varying`) and a coil
/// (`Stage::Complex`) cover about a quarter of it; the rest is air.
struct Grid {
    groups: Vec<DofGroup>,
    blocks: Vec<Block>,
    block_groups: Vec<u32>,
    element_modes: Vec<Vec<Mode>>,
    /// The matrices of every element, in padded columns.
    stiffness: Vec<f64>,
    mass: Vec<f64>,
    stride: usize,
    load: Vec<f64>,
}

impl Grid {
    fn new(side_count: usize, order: usize) -> Self {
        // Along each axis, even positions are vertices and odd ones are the intervals between them.
        let position_count = 2 * side_count + 1;
        let count_dofs = |position: usize| if position.is_multiple_of(2) { 1 } else { order - 1 };
        let is_boundary = |position: usize| position == 0 || position == position_count - 1;
        let make_group = |(x, y): (usize, usize)| DofGroup {
            dof_count: (count_dofs(x) * count_dofs(y)) as u32,
            is_edge: x % 2 != y % 2,
            role: if is_boundary(x) || is_boundary(y) { DofRole::Fixed } else { DofRole::Eliminated },
        };
        // Along each axis, basis functions are numbered from 0 to `side_count * order`.
        let locate_function = |function: usize| match function % order {
            0 => (2 * (function / order), 0),
            remainder => (2 * (function / order) + 1, remainder - 1),
        };
        let rows_per_side = side_count * order - 1;
        let make_mode = |i: usize, j: usize| {
            let ((x, x_index), (y, y_index)) = (locate_function(i), locate_function(j));
            Mode {
                group: y * position_count + x,
                index_in_group: y_index * count_dofs(x) + x_index,
                row: (!is_boundary(x) && !is_boundary(y)).then(|| (j - 1) * rows_per_side + i - 1),
            }
        };
        let (mut blocks, mut block_groups, mut element_modes) = (Vec::new(), Vec::new(), Vec::new());
        for (x, y) in iterate_square(side_count) {
            let stage = match (16 * x / side_count, 16 * y / side_count) {
                (0..4, 3..13) => Stage::Varying,
                (6..8, 2..14) => Stage::Complex,
                _ => Stage::Real,
            };
            let start = block_groups.len();
            block_groups.extend(iterate_square(3).map(|(i, j)| ((2 * y + j) * position_count + 2 * x + i) as u32));
            blocks.push(Block { stage, groups: start..block_groups.len() });
            let modes = iterate_square(order + 1).map(|(i, j)| make_mode(x * order + i, y * order + j));
            element_modes.push(modes.collect());
        }
        let (stiffness, mass, stride) = compute_element_matrices(order);
        let groups = iterate_square(position_count).map(make_group).collect();
        let load = (0..rows_per_side.pow(2)).map(|row| 1.0 + (row as f64).sin()).collect();
        Self { groups, blocks, block_groups, element_modes, stiffness, mass, stride, load }
    }

    /// Returns the unsummed (row, column, value) entries of both triangles of matrix `matrix_index`.
    fn list_entries(&self, parameters: Parameters, matrix_index: usize) -> Vec<Triplet<usize, usize, Complex64>> {
        let mut entries = Vec::new();
        for (block, modes) in self.blocks.iter().zip(&self.element_modes) {
            let mass_scale = parameters.compute_mass_scale(block.stage, matrix_index);
            for (i, j) in iterate_square(modes.len()) {
                if let (Some(row), Some(column)) = (modes[i].row, modes[j].row) {
                    let index = j * self.stride + i;
                    let value = Complex64::new(self.stiffness[index], mass_scale * self.mass[index]);
                    entries.push(Triplet::new(row, column, value));
                }
            }
        }
        entries
    }
}

/// All (x, y) in `0..size`, with x varying fastest.
fn iterate_square(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size * size).map(move |index| (index % size, index / size))
}

/// Returns the stiffness and mass matrices of the unit square, and their column stride.
fn compute_element_matrices(order: usize) -> (Vec<f64>, Vec<f64>, usize) {
    let binomial = |n: usize, k: usize| (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
    // ∫ Bᵢ Bⱼ on [0, 1], for the Bernstein polynomials of degree n.
    let integrate_values =
        |n: usize, i: usize, j: usize| binomial(n, i) * binomial(n, j) / (binomial(2 * n, i + j) * (2 * n + 1) as f64);
    // ∫ Bᵢ′ Bⱼ′, where Bᵢ′ = n (Bᵢ₋₁ − Bᵢ) in the polynomials of degree n − 1.
    let integrate_derivatives = |i: usize, j: usize| {
        let terms = iterate_square(2).filter_map(|(a, b)| {
            let (k, l) = (i.checked_sub(a).filter(|&k| k < order)?, j.checked_sub(b).filter(|&l| l < order)?);
            Some(if a == b { 1.0 } else { -1.0 } * integrate_values(order - 1, k, l))
        });
        order.pow(2) as f64 * terms.sum::<f64>()
    };
    let (size, mode_count) = (order + 1, (order + 1).pow(2));
    let stride = pad_to_lanes(mode_count);
    let (mut stiffness, mut mass) = (vec![0.0; mode_count * stride], vec![0.0; mode_count * stride]);
    for (row, column) in iterate_square(mode_count) {
        let [(mass_x, stiffness_x), (mass_y, stiffness_y)] = [(row % size, column % size), (row / size, column / size)]
            .map(|(i, j)| (integrate_values(order, i, j), integrate_derivatives(i, j)));
        stiffness[column * stride + row] = stiffness_x * mass_y + mass_x * stiffness_y;
        mass[column * stride + row] = mass_x * mass_y;
    }
    (stiffness, mass, stride)
}

#[derive(Clone, Copy)]
struct Parameters {
    frequency_count: usize,
    /// Relative to the coil's.
    work_piece_conductivity: f64,
}

impl Parameters {
    /// Returns ωσμ. In the coil an element is one skin depth wide at the first frequency, and three at the second.
    fn compute_mass_scale(self, stage: Stage, matrix_index: usize) -> f64 {
        let conductivity = match stage {
            Stage::Real => 0.0,
            Stage::Complex => 1.0,
            Stage::Varying => self.work_piece_conductivity,
        };
        [2.0, 18.0][matrix_index] * conductivity
    }
}

/// One solution per frequency, indexed by [`Mode::row`].
type Solutions = Vec<Vec<Complex64>>;

trait Method {
    type Input;
    /// Not timed.
    fn prepare_input(grid: &Grid, parameters: Parameters) -> Self::Input;
    fn analyse_pattern(grid: &Grid, input: &Self::Input) -> Self;
    /// Between two calls, only the work piece's conductivity may change.
    fn factorise_and_solve(&mut self, grid: &Grid, input: &Self::Input) -> Solutions;
}

struct Multifrontal {
    symbolic: SymbolicFactorisation,
    factors: NumericFactorisation,
    stale_stages: &'static [Stage],
}

impl Method for Multifrontal {
    type Input = Parameters;

    fn prepare_input(_: &Grid, parameters: Parameters) -> Parameters {
        parameters
    }

    fn analyse_pattern(grid: &Grid, parameters: &Parameters) -> Self {
        let symbolic = SymbolicFactorisation::new(&grid.groups, &grid.blocks, &grid.block_groups);
        // The air is solved too, as it is by faer.
        let factors = NumericFactorisation::new(&symbolic, parameters.frequency_count, Stage::Real);
        Self { symbolic, factors, stale_stages: &[Stage::Real, Stage::Complex, Stage::Varying] }
    }

    fn factorise_and_solve(&mut self, grid: &Grid, parameters: &Parameters) -> Solutions {
        let Self { symbolic, factors, stale_stages } = self;
        let find_dof = |mode: &Mode| symbolic.first_dofs[mode.group] as usize + mode.index_in_group;
        let mut assemble = |block: usize, context: &mut AssemblyContext| {
            let targets = (0..).zip(&grid.element_modes[block]).filter_map(|(index, mode)| {
                Some(AssemblyTarget { row: *context.dof_rows.get(find_dof(mode))?, mode: index, sign: 1.0 })
            });
            context.targets.clear();
            context.targets.extend(targets);
            for (matrix_index, front) in context.fronts.iter_mut().enumerate() {
                let stiffness = (&grid.stiffness[..], 1.0);
                match grid.blocks[block].stage {
                    Stage::Real => front.add_matrix(context.targets, grid.stride, [stiffness]),
                    stage => {
                        let mass = (&grid.mass[..], parameters.compute_mass_scale(stage, matrix_index));
                        front.add_matrix(context.targets, grid.stride, [stiffness, mass]);
                    }
                }
            }
            Ok::<_, SingularMatrix>(())
        };
        factors.factorise_stages(symbolic, stale_stages, &mut assemble).unwrap();
        *stale_stages = &[Stage::Varying];

        let mut row_dofs = vec![0; grid.load.len()];
        for mode in grid.element_modes.iter().flatten() {
            mode.row.inspect(|&row| row_dofs[row] = find_dof(mode));
        }
        let solve = |matrix_index| {
            let (mut re, mut im) = (vec![0.0; symbolic.dof_count], vec![0.0; symbolic.dof_count]);
            row_dofs.iter().zip(&grid.load).for_each(|(&dof, &load)| re[dof] = load);
            factors.solve_in_place(symbolic, matrix_index, &mut [&mut re, &mut im]);
            row_dofs.iter().map(|&dof| Complex64::new(re[dof], im[dof])).collect()
        };
        (0..parameters.frequency_count).map(solve).collect()
    }
}

struct ComplexLu {
    symbolic: SymbolicLu<usize>,
    factors: NumericLu<usize, Complex64>,
    scratch: MemBuffer,
}

impl Method for ComplexLu {
    type Input = Vec<SparseColMat<usize, Complex64>>;

    fn prepare_input(grid: &Grid, parameters: Parameters) -> Self::Input {
        let size = grid.load.len();
        let assemble = |index| SparseColMat::try_new_from_triplets(size, size, &grid.list_entries(parameters, index));
        (0..parameters.frequency_count).map(|index| assemble(index).unwrap()).collect()
    }

    fn analyse_pattern(_: &Grid, matrices: &Self::Input) -> Self {
        let symbolic = factorize_symbolic_lu(matrices[0].symbolic(), Default::default()).unwrap();
        let factorisation_scratch = symbolic.factorize_numeric_lu_scratch::<Complex64>(Par::Seq, Default::default());
        let scratch = factorisation_scratch.or(symbolic.solve_in_place_scratch::<Complex64>(1, Par::Seq));
        Self { symbolic, factors: NumericLu::new(), scratch: MemBuffer::new(scratch) }
    }

    fn factorise_and_solve(&mut self, grid: &Grid, matrices: &Self::Input) -> Solutions {
        let stack = MemStack::new(&mut self.scratch);
        let solve = |matrix: &SparseColMat<usize, Complex64>| {
            let lu = self.symbolic.factorize_numeric_lu(
                &mut self.factors,
                matrix.as_ref(),
                Par::Seq,
                stack,
                Default::default(),
            );
            let mut solution: Vec<Complex64> = grid.load.iter().map(Complex64::from).collect();
            let column = MatMut::from_column_major_slice_mut(&mut solution, grid.load.len(), 1);
            lu.unwrap().solve_in_place_with_conj(Conj::No, column, Par::Seq, stack);
            solution
        };
        matrices.iter().map(solve).collect()
    }
}

/// Rows 2i and 2i + 1 of the real form are the real and imaginary part of row i.
struct RealFormLdlt<const IS_SUPERNODAL: bool> {
    symbolic: SymbolicCholesky<usize>,
    factors: Vec<f64>,
    scratch: MemBuffer,
}

impl<const IS_SUPERNODAL: bool> Method for RealFormLdlt<IS_SUPERNODAL> {
    /// Upper triangles. The zeros of M in the air are not stored.
    type Input = Vec<SparseColMat<usize, f64>>;

    fn prepare_input(grid: &Grid, parameters: Parameters) -> Self::Input {
        let expand_entry = |Triplet { row, col, val }: Triplet<usize, usize, Complex64>| {
            [(0, 0, val.re), (0, 1, -val.im), (1, 0, -val.im), (1, 1, -val.re)]
                .map(|(i, j, value)| Triplet::new(2 * row + i, 2 * col + j, value))
        };
        let assemble = |matrix_index| {
            let entries = grid.list_entries(parameters, matrix_index).into_iter().flat_map(expand_entry);
            let entries: Vec<_> = entries.filter(|entry| entry.row <= entry.col && entry.val != 0.0).collect();
            SparseColMat::try_new_from_triplets(2 * grid.load.len(), 2 * grid.load.len(), &entries).unwrap()
        };
        (0..parameters.frequency_count).map(assemble).collect()
    }

    fn analyse_pattern(_: &Grid, matrices: &Self::Input) -> Self {
        let threshold =
            if IS_SUPERNODAL { SupernodalThreshold::FORCE_SUPERNODAL } else { SupernodalThreshold::FORCE_SIMPLICIAL };
        let options = CholeskySymbolicParams { supernodal_flop_ratio_threshold: threshold, ..Default::default() };
        let symbolic =
            factorize_symbolic_cholesky(matrices[0].symbolic(), Side::Upper, SymmetricOrdering::Amd, options).unwrap();
        let factorisation_scratch = symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default());
        let scratch = factorisation_scratch.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        Self { factors: vec![0.0; symbolic.len_val()], symbolic, scratch: MemBuffer::new(scratch) }
    }

    fn factorise_and_solve(&mut self, grid: &Grid, matrices: &Self::Input) -> Solutions {
        let stack = MemStack::new(&mut self.scratch);
        let solve = |matrix: &SparseColMat<usize, f64>| {
            let ldlt = self.symbolic.factorize_numeric_ldlt(
                &mut self.factors,
                matrix.as_ref(),
                Side::Upper,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            );
            let mut solution: Vec<f64> = grid.load.iter().flat_map(|&load| [load, 0.0]).collect();
            let column = MatMut::from_column_major_slice_mut(&mut solution, 2 * grid.load.len(), 1);
            ldlt.unwrap().solve_in_place_with_conj(Conj::No, column, Par::Seq, stack);
            solution.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im)).collect()
        };
        matrices.iter().map(solve).collect()
    }
}

struct Task {
    name: &'static str,
    frequency_count: usize,
    /// If false, the time includes the ordering and the symbolic analysis.
    is_refactorisation: bool,
}

const TASKS: [Task; 3] = [
    Task { name: "one frequency", frequency_count: 1, is_refactorisation: false },
    Task { name: "two frequencies", frequency_count: 2, is_refactorisation: false },
    Task { name: "refactorisation", frequency_count: 1, is_refactorisation: true },
];

/// Returns a function that runs `task` once, and returns the CPU time and the solutions.
fn prepare_run<'a, M: Method + 'a>(grid: &'a Grid, task: &Task) -> Box<dyn Fn() -> (Duration, Solutions) + 'a> {
    let prepare_input = |work_piece_conductivity| {
        M::prepare_input(grid, Parameters { frequency_count: task.frequency_count, work_piece_conductivity })
    };
    let (input, previous_input) = (prepare_input(0.1), task.is_refactorisation.then(|| prepare_input(0.2)));
    Box::new(move || {
        let factorised_method = previous_input.as_ref().map(|previous_input| {
            let mut method = M::analyse_pattern(grid, previous_input);
            method.factorise_and_solve(grid, previous_input);
            method
        });
        let start = ProcessTime::now();
        let mut method = factorised_method.unwrap_or_else(|| M::analyse_pattern(grid, &input));
        let solutions = method.factorise_and_solve(grid, &input);
        (start.elapsed(), solutions)
    })
}

fn assert_solutions_agree(actual: &Solutions, expected: &Solutions) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        let scale = expected.iter().map(|value| value.norm()).fold(0.0, f64::max);
        for (row, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            assert!((actual - expected).norm() <= TOLERANCE * scale, "row {row}: {actual}, expected {expected}");
        }
    }
}

/// Returns the median CPU time in milliseconds of each method, in the order of the table's columns.
fn measure_task(grid: &Grid, task: &Task) -> [f64; 4] {
    let runs = [
        prepare_run::<Multifrontal>(grid, task),
        prepare_run::<RealFormLdlt<true>>(grid, task),
        prepare_run::<RealFormLdlt<false>>(grid, task),
        prepare_run::<ComplexLu>(grid, task),
    ];
    let (_, expected) = runs[0]();
    let mut durations: [Vec<Duration>; 4] = Default::default();
    for _ in 0..ROUND_COUNT {
        for (run, durations) in runs.iter().zip(&mut durations) {
            let (duration, solutions) = run();
            assert_solutions_agree(&solutions, &expected);
            durations.push(duration);
        }
    }
    durations.map(|mut durations| 1e3 * durations.select_nth_unstable(ROUND_COUNT / 2).1.as_secs_f64())
}

fn main() {
    println!("CPU time in ms, median of {ROUND_COUNT} alternating runs. The speed-up is over faer's fastest method.\n");
    println!(
        "| Elements | Order | DOFs | Task | Multifrontal | faer supernodal LDLᵀ | faer simplicial LDLᵀ | faer LU \
         | Speed-up |\n|--:|--:|--:|---|--:|--:|--:|--:|--:|"
    );
    for (side_count, order) in GRIDS {
        let grid = Grid::new(side_count, order);
        let (element_count, dof_count) = (grid.blocks.len(), grid.load.len());
        for task in &TASKS {
            let [multifrontal, supernodal, simplicial, lu] = measure_task(&grid, task);
            let speed_up = supernodal.min(simplicial).min(lu) / multifrontal;
            println!(
                "| {element_count} | {order} | {dof_count} | {} | {multifrontal:.2} | {supernodal:.1} \
                 | {simplicial:.1} | {lu:.1} | {speed_up:.1} |",
                task.name
            );
        }
    }
}
