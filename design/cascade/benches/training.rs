//! Trains the susceptor's design network on JSON solutions from stdin. Prints the whitened rows and the validation loss
//! against CPU time, which `bench/training.py` compares with PyTorch.

use std::sync::Mutex;

use cpu_time::ProcessTime;
use inducta_cascade::{Database, Dataset, InverseConfig};
use inducta_common::solution::Solution;
use inducta_study::examples::SUSCEPTOR;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let study = SUSCEPTOR.parse_study();
    let mut db1 = Database::new(&study);
    for solution in serde_json::from_reader::<_, Vec<Solution>>(std::io::stdin().lock())? {
        db1.push(&study.extract_point(&solution), &Ok(solution));
    }
    let dataset = InverseConfig::for_design(&study)?.prepare_dataset(&db1, db1.kept_rows()?, 1);

    let (start_time, cpu_seconds) = (ProcessTime::now(), Mutex::new(Vec::new()));
    let record_time =
        |_| cpu_seconds.lock().map(|mut cpu_seconds| cpu_seconds.push(start_time.elapsed().as_secs_f64())).is_ok();
    let training = dataset.train_and_score(&record_time)?.training;
    let curve: Vec<_> =
        cpu_seconds.into_inner()?.into_iter().zip(training.curve.iter().map(|epoch| epoch.validation)).collect();

    let to_nested_vectors = |Dataset { inputs, outputs }: &Dataset| {
        [inputs, outputs].map(|table| table.rows().into_iter().map(|row| row.to_vec()).collect::<Vec<_>>())
    };
    let layers = [&[dataset.train.inputs.ncols()], &training.layers[1..]].concat();
    let (train, validation) = (to_nested_vectors(&dataset.train), to_nested_vectors(&dataset.validation));
    println!("{}", serde_json::json!({ "layers": layers, "train": train, "validation": validation, "curve": curve }));
    Ok(())
}
