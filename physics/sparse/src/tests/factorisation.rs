//! The multifrontal factorisation against faer's dense LU. Every problem has Dirichlet DOFs and empty groups.

use num_complex::Complex64;
use proptest::prelude::*;
use proptest::sample::Index;

use super::problem::{Problem, ProblemSpec, STAGES, generate_spec};
use super::support::{assert_close, make_config, run_at_each_simd_width};
use crate::dense::pad_to_lanes;
use crate::numeric::{NumericFactorisation, SingularMatrix};
use crate::ordering::{Subdomain, build_elimination_tree};
use crate::symbolic::{DofRole, Stage};

/// Allows for the conditioning of K + jωM with a singular M and ω up to 1000.
const TOLERANCE: f64 = 1e-10;

/// Compares each frequency's solution for a random load with the reference, after `factorise` at each SIMD width.
fn assert_solutions_match(problem: &mut Problem, factorise: impl Fn(&Problem) -> NumericFactorisation) {
    let load = problem.generate_load();
    let expected: Vec<_> =
        (0..problem.angular_frequencies.len()).map(|index| problem.compute_reference_solution(index, &load)).collect();
    run_at_each_simd_width(|| {
        let factors = factorise(problem);
        for (matrix_index, expected) in expected.iter().enumerate() {
            let actual = problem.solve_load(&factors, matrix_index, &load);
            let free_dof_count = problem.symbolic.free_dof_count;
            assert_close(&actual[..free_dof_count], &expected[..free_dof_count], TOLERANCE);
            assert_eq!(actual[free_dof_count..], load[free_dof_count..], "Dirichlet DOFs must not change");
        }
    });
}

fn assert_schur_complements_match(problem: &Problem) {
    let size = problem.count_dofs(DofRole::Retained);
    let lower_triangle = (0..size).flat_map(|column| (column..size).map(move |row| (row, column)));
    for matrix_index in 0..problem.angular_frequencies.len() {
        let reference = problem.compute_reference_schur_complement(matrix_index);
        let expected: Vec<_> = lower_triangle.clone().map(|position| reference[position]).collect();
        run_at_each_simd_width(|| {
            let factors = problem.factorise_matrices(Stage::Varying).unwrap();
            let [re, im] = factors.extract_schur_complement(&problem.symbolic, matrix_index);
            let offsets = lower_triangle.clone().map(|(row, column)| column * pad_to_lanes(size) + row);
            let actual: Vec<_> = offsets.map(|offset| Complex64::new(re[offset], im[offset])).collect();
            assert_close(&actual, &expected, TOLERANCE);
        });
    }
}

proptest! {
    #![proptest_config(make_config())]

    #[test]
    fn numbers_eliminated_then_retained_then_fixed_dofs(spec in generate_spec()) {
        let problem = Problem::new(ProblemSpec { retained_probability: 0.2, ..spec });
        let mut groups: Vec<_> = problem.groups.iter().zip(&problem.symbolic.first_dofs).collect();
        groups.retain(|(group, _)| group.dof_count > 0);
        let retained = groups.iter().filter(|(group, _)| group.role == DofRole::Retained);
        prop_assert!(retained.is_sorted_by_key(|(_, first_dof)| first_dof));
        groups.sort_by_key(|&(_, first_dof)| first_dof);
        prop_assert!(groups.is_sorted_by_key(|(group, _)| group.role as u8));
        let dofs = groups.iter().flat_map(|&(group, &first_dof)| first_dof..first_dof + group.dof_count);
        prop_assert!(dofs.eq(0..problem.symbolic.dof_count as u32));
        let fixed_dof_count = problem.symbolic.dof_count - problem.symbolic.free_dof_count;
        prop_assert_eq!(fixed_dof_count, problem.count_dofs(DofRole::Fixed));
    }

    #[test]
    fn solves_each_frequency(spec in generate_spec()) {
        assert_solutions_match(&mut Problem::new(spec), |problem| problem.factorise_matrices(Stage::Real).unwrap());
    }

    #[test]
    fn solves_disconnected_graph(spec in generate_spec(), component_count in 2..8usize) {
        let mut problem = Problem::new(ProblemSpec { component_count, ..spec });
        assert_solutions_match(&mut problem, |problem| problem.factorise_matrices(Stage::Real).unwrap());
    }

    #[test]
    fn solves_real_system_with_real_vector(spec in generate_spec()) {
        let mut problem = Problem::new(ProblemSpec { last_stage: Stage::Real, ..spec });
        let load = problem.generate_load();
        let expected: Vec<_> = problem.compute_reference_solution(0, &load).iter().map(|value| value.re).collect();
        run_at_each_simd_width(|| {
            let mut actual: Vec<_> = load.iter().map(|value| value.re).collect();
            problem.factorise_matrices(Stage::Real).unwrap().solve_in_place(&problem.symbolic, 0, &mut [&mut actual]);
            assert_close(&actual, &expected, TOLERANCE);
        });
    }

    #[test]
    fn refactorises_only_varying_stage(spec in generate_spec()) {
        let spec = ProblemSpec { last_stage: Stage::Varying, ..spec };
        let (original, mut changed) = (Problem::new(spec), Problem::new(spec));
        for element in changed.elements.iter_mut().filter(|element| element.stage == Stage::Varying) {
            element.randomise_matrices(&mut changed.rng);
        }
        assert_solutions_match(&mut changed, |changed| {
            let symbolic = &original.symbolic;
            let mut factors = NumericFactorisation::new(symbolic, spec.frequency_count, Stage::Real);
            let passes = [(&STAGES[..2], &original), (&STAGES[2..], &original), (&STAGES[2..], changed)];
            for (stages, problem) in passes {
                let mut assembled_blocks = Vec::new();
                factors.factorise_stages(symbolic, stages, &mut |block, context| {
                    assembled_blocks.push(block as u32);
                    problem.assemble_block(block, context)
                }).unwrap();
                let fronts = (0..symbolic.fronts.len()).filter(|&front| stages.contains(&symbolic.fronts[front].stage));
                assert!(fronts.flat_map(|front| &symbolic.tree.blocks[front]).eq(&assembled_blocks));
            }
            factors
        });
    }

    #[test]
    fn solves_later_stages_without_earlier_factors(spec in generate_spec(), stage_index in 1..3usize) {
        let first_solved_stage = STAGES[stage_index];
        let mut problem = Problem::new(ProblemSpec { last_stage: Stage::Varying, ..spec });
        // Only the DOFs of the solved stages' blocks are loaded, and only they are certain to be computed.
        let solved_elements = problem.elements.iter().filter(|element| element.stage >= first_solved_stage);
        let solved_dofs: Vec<usize> = solved_elements.flat_map(|element| element.dofs.clone()).collect();
        let keep_solved_dofs = |vector: Vec<Complex64>| {
            let mut result = vec![Complex64::ZERO; vector.len()];
            solved_dofs.iter().for_each(|&dof| result[dof] = vector[dof]);
            result
        };
        let (load, matrix_index) = (keep_solved_dofs(problem.generate_load()), spec.frequency_count - 1);
        let expected = keep_solved_dofs(problem.compute_reference_solution(matrix_index, &load));
        run_at_each_simd_width(|| {
            let actual = problem.solve_load(&problem.factorise_matrices(first_solved_stage).unwrap(), matrix_index, &load);
            assert_close(&keep_solved_dofs(actual), &expected, TOLERANCE);
        });
    }

    #[test]
    fn condenses_complex_matrix(spec in generate_spec(), component_count in 1..3usize) {
        let last_stage = spec.last_stage.max(Stage::Complex);
        let spec = ProblemSpec { last_stage, component_count, retained_probability: 0.25, ..spec };
        assert_schur_complements_match(&Problem::new(spec));
    }

    #[test]
    fn condenses_real_matrix_with_zero_imaginary_part(spec in generate_spec()) {
        let spec = ProblemSpec { last_stage: Stage::Real, retained_probability: 0.25, ..spec };
        assert_schur_complements_match(&Problem::new(spec));
    }

    #[test]
    fn condenses_to_empty_matrix_without_retained_dofs(spec in generate_spec()) {
        let problem = Problem::new(spec);
        let parts = problem.factorise_matrices(Stage::Varying).unwrap().extract_schur_complement(&problem.symbolic, 0);
        prop_assert!(parts.iter().all(|part| part.is_empty()));
    }

    #[test]
    fn rejects_zero_or_nan_row(spec in generate_spec(), dof: Index, scale in prop_oneof![Just(0.0), Just(f64::NAN)]) {
        let mut problem = Problem::new(spec);
        prop_assume!(problem.symbolic.free_dof_count > 0);
        let singular_dof = dof.index(problem.symbolic.free_dof_count);
        for element in &mut problem.elements {
            if let Some(mode) = element.dofs.iter().position(|&dof| dof == singular_dof) {
                element.signs[mode] = scale;
            }
        }
        run_at_each_simd_width(|| assert_eq!(problem.factorise_matrices(Stage::Real).err(), Some(SingularMatrix)));
    }
}

/// The tree has more than 2²¹ nodes, so three fields of equal width in a 64-bit queue key cannot index them.
#[test]
fn orders_chain_of_over_a_million_blocks() {
    let block_count = 1_100_000;
    let leaves = vec![Subdomain { parent: None, stage: Stage::Real, interface_size: 0 }; block_count];
    let adjacencies: Vec<_> = (1..block_count as u32).map(|block| (block - 1, block, 1)).collect();
    let subdomains = build_elimination_tree(leaves, &adjacencies);
    assert_eq!(subdomains.len(), 2 * block_count - 1);
    // A merge of neighbours is an interval of the chain, which has two ends.
    assert_eq!(subdomains.iter().map(|subdomain| subdomain.interface_size).max(), Some(2));
    assert_eq!(subdomains.last().map(|root| root.interface_size), Some(0));
}
