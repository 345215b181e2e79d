use inducta_cascade::{Archive, ArchiveWriter, Database, Designer, Error};
use inducta_common::outcome::SampleStatus;
use inducta_common::solution::Accuracy;

use crate::mock_solver::{MockSolver, RANGES, sample_points};

#[test]
fn cascade_proposes_near_optimal_design() {
    let solver = MockSolver::with_edits(&[]);
    let (designer, record) = solver.train_designer(800).unwrap();
    assert_eq!(record.design.training.layers, [41, 24, 12, 2]);
    assert_eq!((record.design.scores.train.rows, record.design.scores.test.rows), (640, 80));
    assert!(record.design.scores.test.mape_percent < 3.0, "{:?}", record.design.scores);
    assert!(record.surrogate.scores.test.mean_absolute_error < 0.2, "{:?}", record.surrogate.scores);

    let goal = solver.build_uniform_goal(600.0);
    let min_deviation = solver.find_min_deviation(&goal, &RANGES, |_| true);
    let compute_deviation = |point: &[f64]| goal.target.compute_max_deviation_k(&solver.compute_profile(point));
    assert!(
        compute_deviation(&solver.study.extract_point(&designer.find_nearest(&goal).unwrap().solution))
            < min_deviation + 1.0
    );
    let design = designer.propose_point(&goal).unwrap();
    assert_eq!(design[..2], [100.0, 100.0]);
    let cascade_point = solver.train_controller(&design).0.propose_point(&goal);
    assert_eq!(cascade_point[2..], design[2..]);
    assert!(
        compute_deviation(&cascade_point) < min_deviation + 3.0,
        "{} against {min_deviation}",
        compute_deviation(&cascade_point)
    );

    let predicted =
        designer.predict(&solver.build_uniform_goal(600.0).with_fixed_values([("gap", 20.0)]).unwrap()).unwrap();
    assert!(
        predicted.estimated && (predicted.max_deviation_k - compute_deviation(&[100.0, 100.0, 20.0, 0.0])).abs() < 1.0
    );
}

#[test]
fn training_is_independent_of_thread_count() {
    let solver = MockSolver::with_edits(&[]);
    let train = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        let (designer, record) = pool.install(|| solver.train_designer(700).unwrap());
        (pool.install(|| designer.propose_point(&solver.build_uniform_goal(600.0)).unwrap()), designer, record)
    };
    assert!(train(1) == train(3));
}

#[test]
fn excludes_test_rows_from_training() {
    let solver = MockSolver::with_edits(&[]);
    let train = |corrupted_gaps: &[f64]| {
        let mut database = Database::new(&solver.study);
        for point in sample_points(&RANGES, 40, 1) {
            let mut solution = solver.solve_point(&point, Accuracy::Default).unwrap();
            solution.temperature_c[7] += if corrupted_gaps.contains(&point[2]) { 1e4 } else { 0.0 };
            database.push(&point, &Ok(solution));
        }
        Designer::train(&database, 1, &|_| true).unwrap()
    };
    let (clean, record) = train(&[]);
    let (corrupted, corrupted_record) = train(&record.design.training.parity[0].actual);
    assert!(clean == corrupted && record.design.scores.test != corrupted_record.design.scores.test);
}

#[test]
fn counts_and_excludes_failed_and_filtered_samples() {
    let filter = ("samples = 500", "samples = 500\nfilter = { first = 10, tolerance_percent = 25 }");
    let solver = MockSolver::with_edits(&[("CLEARANCE = 0", "CLEARANCE = 15"), filter]);
    let (_, record) = solver.train_designer(100).unwrap();
    let count_samples = |status| record.coverage.samples.iter().filter(|sample| sample.status == status).count();
    for sample in &record.coverage.samples {
        let passes_filter =
            solver.compute_profile(&sample.point)[..5].iter().all(|actual_c| (actual_c - 600.0).abs() <= 150.0);
        let collides = sample.point[2] + sample.point[3] / 10.0 < 15.0;
        assert_eq!(
            sample.status,
            if collides {
                SampleStatus::Failed
            } else if passes_filter {
                SampleStatus::Kept
            } else {
                SampleStatus::FilteredOut
            }
        );
    }
    let count_rows = |record: &inducta_cascade::TrainingRecord| record.scores.train.rows + 2 * record.scores.test.rows;
    assert_eq!(
        (count_rows(&record.design), count_rows(&record.surrogate)),
        (count_samples(SampleStatus::Kept), 100 - count_samples(SampleStatus::Failed))
    );
    assert_eq!(
        record.coverage.failures.iter().map(|(_, count)| count).sum::<usize>(),
        count_samples(SampleStatus::Failed)
    );
}

#[test]
fn reports_row_count_when_too_few_rows() {
    let solver = MockSolver::with_edits(&[(
        "samples = 500",
        "samples = 500\nfilter = { first = 100, tolerance_percent = 0.01 }",
    )]);
    assert!(solver.train_designer(50).unwrap_err().to_string().starts_with("the filter kept 0 of 50 solved samples"));
    assert!(solver.train_designer(9).unwrap_err().to_string().starts_with("9 of 9 samples were solved"));
}

#[test]
fn refines_to_optimum_from_ten_samples_and_linear_network() {
    let edit = (
        "predicted = [\"gap\", \"shift\"]\nhidden_layers = [24, 12]",
        "predicted = ['shift']\naveraged = ['gap']\nhidden_layers = []",
    );
    let solver = MockSolver::with_edits(&[edit]);
    let (designer, record) = solver.train_designer(10).unwrap();
    assert_eq!(
        serde_json::from_str::<inducta_cascade::DesignerRecord>(&serde_json::to_string(&record).unwrap()).unwrap(),
        record
    );
    let goal = solver.build_uniform_goal(600.0);
    let answer = designer.refine_design(&goal, designer.propose_point(&goal).unwrap(), &solver).unwrap().answer;
    assert!(answer.max_deviation_k < solver.find_min_deviation(&goal, &RANGES, |_| true) + 0.1);
}

#[test]
fn interrupts_training_when_callback_returns_false() {
    let solver = MockSolver::with_edits(&[]);
    let db1 = solver.build_database(sample_points(&RANGES, 50, 1));
    assert!(matches!(Designer::train(&db1, 1, &|progress| progress == 0.0), Err(Error::Interrupted)));
}

#[test]
fn archive_round_trips_and_rejects_invalid_input() {
    let solver = MockSolver::with_edits(&[("samples = 150", "samples = 20")]);
    let study = &solver.study;
    let (designer, controller) =
        (solver.train_designer(20).unwrap().0, solver.train_controller(&study.initial_point()).0);
    let bytes = ArchiveWriter::new(study).with_designer(&designer).with_controller("control", &controller).finish();
    let archive = Archive::open(study, &bytes).unwrap();
    assert!(archive.read_designer().unwrap() == designer && archive.read_controller("control").unwrap() == controller);

    assert!(archive.read_controller("other").is_err() && Archive::open(study, &bytes[..bytes.len() - 8]).is_err());
    let other_solver = MockSolver::with_edits(&[("points = 41", "points = 42")]);
    assert!(Archive::open(&other_solver.study, &bytes).unwrap().read_designer().is_err());
    let mut future_version_bytes = bytes.clone();
    future_version_bytes[bytes.windows(9).position(|text| text == br#"format\":"#).unwrap() + 9] = b'2';
    assert!(Archive::open(study, &future_version_bytes).err().unwrap().to_string().contains("format version 2"));
}
