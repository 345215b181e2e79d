use std::assert_matches;
use std::sync::mpsc;

use inducta_campaign::{ArchiveScope, Sample, SetCounts};
use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_common::solution::Solution;
use tempfile::TempDir;

use super::database::MAX_QUEUED_JOBS;
use super::error::Result;
use super::schema::MIGRATIONS;
use super::*;
use crate::status::{CampaignState, CampaignStatus};

fn create_store_with_campaign() -> (TempDir, Store, SetSpec) {
    let directory = TempDir::new().unwrap();
    let store = Store::open(directory.path(), true).unwrap();
    let record =
        CampaignRecord { id: "a".into(), name: "b".into(), study: StudySource::default(), seed: !0, sample_count: 4 };
    let status = CampaignStatus { state: CampaignState::Running, error: None, until_db1: false };
    let campaign_key = store.upsert_campaign(record.clone(), status.clone()).wait_blocking().unwrap();
    assert_eq!(store.load_campaigns().unwrap(), [(campaign_key, record, status)]);
    (
        directory,
        store,
        SetSpec { campaign_key, name: "db1".into(), digest: [1; 32], solver_version: "1".into(), size: 4 },
    )
}

fn create_sample(index: u32, temperature_c: f64) -> Sample {
    let solution = Solution { temperature_c: vec![temperature_c; 50_000], ..Solution::default() };
    Sample { index, point: vec![1.0], result: Ok(solution) }
}

fn append_samples(store: &Store, set_key: i64, samples: &[Sample]) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    store.append_rows(set_key, samples.iter().cloned().map(SampleRow::from).collect(), move |result| {
        sender.send(result).unwrap()
    });
    receiver.recv().unwrap()
}

fn read_samples(store: &Store, spec: &SetSpec, name: &str) -> Result<Vec<Sample>> {
    let stored_set = store.find_set(spec.campaign_key, name)?.unwrap();
    Ok(store.read_sample_pages(&stored_set, false).collect::<Result<Vec<_>>>()?.concat())
}

fn execute_sql(store: &Store, sql: &'static str) {
    store.write(move |transaction| Ok(transaction.execute_batch(sql)?)).wait_blocking().unwrap();
}

fn wait_for_queued_writes(store: &Store) {
    execute_sql(store, "");
}

#[test]
fn ignores_duplicate_rows_and_reads_in_index_order() {
    let (_directory, store, spec) = create_store_with_campaign();
    let (set_key, _) = store.open_set(spec.clone()).unwrap();
    let failed_sample =
        Sample { index: 2, point: vec![1.0], result: Err(SolveFailure::new(FailureKind::Limit, "why")) };
    append_samples(&store, set_key, &[create_sample(3, 30.0), failed_sample.clone(), create_sample(3, 99.0)]).unwrap();
    assert_eq!(store.open_set(spec.clone()).unwrap(), (set_key, vec![0, 1]));
    append_samples(&store, set_key, &[create_sample(2, 99.0), create_sample(1, 10.0), create_sample(0, 0.0)]).unwrap();
    assert!(
        read_samples(&store, &spec, "db1").unwrap()
            == [create_sample(0, 0.0), create_sample(1, 10.0), failed_sample, create_sample(3, 30.0)]
    );
    assert_eq!(
        store.find_set(spec.campaign_key, "db1").unwrap().unwrap().counts,
        SetCounts { size: 4, solved: 3, failed: 1 }
    );
}

#[test]
fn renames_old_set_when_digest_changes() {
    let (_directory, store, spec) = create_store_with_campaign();
    let (old_set_key, _) = store.open_set(spec.clone()).unwrap();
    append_samples(&store, old_set_key, &[0, 1, 2, 3].map(|index| create_sample(index, 1.0))).unwrap();
    let (_, missing_indices) = store.open_set(SetSpec { digest: [2; 32], ..spec.clone() }).unwrap();
    assert_eq!(missing_indices, [0, 1, 2, 3]);
    assert_eq!(read_samples(&store, &spec, &format!("db1.{old_set_key}")).unwrap().len(), 4);
}

#[test]
fn reports_full_disk_and_keeps_committed_rows() {
    let (_directory, store, spec) = create_store_with_campaign();
    let (set_key, _) = store.open_set(spec.clone()).unwrap();
    append_samples(&store, set_key, &[create_sample(0, 1.0)]).unwrap();
    execute_sql(&store, "PRAGMA max_page_count = 1");
    assert!(matches!(append_samples(&store, set_key, &[create_sample(1, 1.0)]), Err(StoreError::DiskFull(_))));
    assert_eq!(store.open_set(spec.clone()).unwrap().1, [1, 2, 3]);
    execute_sql(&store, "PRAGMA max_page_count = 100000");
    append_samples(&store, set_key, &[create_sample(1, 1.0)]).unwrap();
    assert_eq!(read_samples(&store, &spec, "db1").unwrap().len(), 2);
}

#[test]
fn detects_corrupt_or_missing_row_and_lists_it_as_missing() {
    for corrupting_sql in [
        "UPDATE samples SET sample = zeroblob(9) WHERE position = 1",
        "UPDATE samples SET checksum = -1 WHERE position = 1",
        "UPDATE samples SET position = 3 WHERE position = 1",
        "DELETE FROM samples WHERE position = 1",
    ] {
        let (_directory, store, spec) = create_store_with_campaign();
        let (set_key, _) = store.open_set(spec.clone()).unwrap();
        append_samples(&store, set_key, &[create_sample(0, 1.0), create_sample(1, 1.0)]).unwrap();
        execute_sql(&store, corrupting_sql);
        assert!(
            matches!(read_samples(&store, &spec, "db1"), Err(StoreError::CorruptResult { .. })),
            "{corrupting_sql}"
        );
        // A set is verified once it is complete, so its repair may take two passes.
        for _ in 0..2 {
            let missing_indices = store.open_set(spec.clone()).unwrap().1.into_iter();
            append_samples(&store, set_key, &Vec::from_iter(missing_indices.map(|index| create_sample(index, 1.0))))
                .unwrap();
        }
        assert!(read_samples(&store, &spec, "db1").unwrap() == [0, 1, 2, 3].map(|index| create_sample(index, 1.0)));
    }
}

#[test]
fn rejects_newer_schema_version() {
    let (directory, store, _) = create_store_with_campaign();
    execute_sql(&store, "PRAGMA user_version = 99");
    assert!(matches!(Store::open(directory.path(), true), Err(StoreError::UnsupportedVersion { version: 99, .. })));
}

#[test]
fn migrates_schema_1_and_keeps_its_rows() {
    let directory = TempDir::new().unwrap();
    let connection = rusqlite::Connection::open(directory.path().join(FILE_NAME)).unwrap();
    connection.execute_batch(MIGRATIONS[0]).unwrap();
    let insert_sql = "INSERT INTO campaigns VALUES (7, 'a', 'b', 'c', 'd', 1, 4, 1, 'CAMPAIGN_STATE_SAMPLED', NULL, 1)";
    connection.execute_batch(&format!("{insert_sql}; PRAGMA user_version = 1")).unwrap();
    drop(connection);

    let solution = create_sample(0, 1.0).result.unwrap();
    let store = Store::open(directory.path(), true).unwrap();
    store.queue_cached_solutions(7, vec![([1; 32], solution.clone())]);
    wait_for_queued_writes(&store);
    let store = Store::open(directory.path(), true).unwrap();
    assert!(store.read_cached_solution(7, &[1; 32]).unwrap() == Some(solution));
    assert_matches!(&store.load_campaigns().unwrap()[..], [(7, _, status)] if status.state == CampaignState::Sampled);
}

#[test]
fn caches_solutions_per_campaign_with_checksum() {
    let (_directory, store, SetSpec { campaign_key, .. }) = create_store_with_campaign();
    store.queue_cached_solutions(campaign_key, vec![([1; 32], Solution::default()); 2]);
    wait_for_queued_writes(&store);
    assert_eq!(store.read_cached_solution(campaign_key, &[1; 32]).unwrap(), Some(Solution::default()));
    assert_eq!(store.read_cached_solution(campaign_key, &[2; 32]).unwrap(), None);
    assert_eq!(store.read_cached_solution(campaign_key + 1, &[1; 32]).unwrap(), None);
    execute_sql(&store, "UPDATE cached_solutions SET solution = x''");
    assert_eq!(store.read_cached_solution(campaign_key, &[1; 32]).unwrap(), None);
    store.queue_cached_solutions(campaign_key, vec![([1; 32], Solution::default())]);
    wait_for_queued_writes(&store);
    assert!(store.read_cached_solution(campaign_key, &[1; 32]).unwrap().is_some());
}

#[test]
fn archives_sets_and_artifacts_repeatedly() {
    let (_directory, store, spec) = create_store_with_campaign();
    let prefixes = [1, 2].map(|content| {
        store.open_set(spec.clone()).unwrap();
        store.write_artifact(spec.campaign_key, "outcome".into(), vec![content]).wait_blocking().unwrap();
        store.archive_results(spec.campaign_key, ArchiveScope::SetsAndArtifacts).wait_blocking().unwrap()
    });
    for (prefix, expected) in [(&prefixes[0][..], Some(vec![1])), (&prefixes[1], Some(vec![2])), ("", None)] {
        let set = store.find_set(spec.campaign_key, &format!("{prefix}{}", spec.name)).unwrap();
        assert_eq!(set.is_some(), expected.is_some());
        assert_eq!(store.read_artifact(spec.campaign_key, &format!("{prefix}outcome")).unwrap(), expected);
    }
}

#[test]
fn queues_cached_solutions_while_writer_is_busy() {
    let (_directory, store, SetSpec { campaign_key, .. }) = create_store_with_campaign();
    let (release_sender, release_receiver) = mpsc::channel::<()>();
    let blocked_write = store.write(move |_| Ok(release_receiver.recv()));
    store.queue_cached_solutions(campaign_key, vec![([1; 32], Solution::default())]);
    assert_eq!(store.read_cached_solution(campaign_key, &[1; 32]).unwrap(), None);
    drop((release_sender, blocked_write));
    wait_for_queued_writes(&store);
    assert!(store.read_cached_solution(campaign_key, &[1; 32]).unwrap().is_some());
}

#[test]
fn refuses_writes_beyond_queue_limit() {
    let (_directory, store, SetSpec { campaign_key, .. }) = create_store_with_campaign();
    let (release_sender, release_receiver) = mpsc::channel::<()>();
    let blocked_write = store.write(move |_| Ok(release_receiver.recv()));
    (0..MAX_QUEUED_JOBS).for_each(|_| store.queue_append(1, |_| Ok(()), drop));
    let write_artifact = || store.write_artifact(campaign_key, "a".into(), vec![1]).wait_blocking();
    assert_matches!(write_artifact(), Err(StoreError::Overloaded { .. }));
    drop((release_sender, blocked_write));
    while write_artifact().is_err() {}
    assert_eq!(store.read_artifact(campaign_key, "a").unwrap(), Some(vec![1]));
}

#[test]
fn configures_writer_for_macos_and_read_only_root() {
    let (_directory, store, _) = create_store_with_campaign();
    let values = ["fullfsync", "temp_store"].map(|name| {
        store
            .write(move |transaction| Ok(transaction.pragma_query_value(None, name, |row| row.get::<_, u8>(0))?))
            .wait_blocking()
            .unwrap()
    });
    assert_eq!(values, [1, 2]);
}

#[cfg(unix)]
#[test]
fn acknowledges_nothing_once_a_file_is_deleted() {
    for name in [FILE_NAME, "inducta.sqlite-wal"] {
        let (directory, store, spec) = create_store_with_campaign();
        let (set_key, _) = store.open_set(spec.clone()).unwrap();
        std::fs::remove_file(directory.path().join(name)).unwrap();
        assert_matches!(append_samples(&store, set_key, &[create_sample(0, 1.0)]), Err(StoreError::Moved(_)));
        assert_matches!(store.load_campaigns(), Err(StoreError::Moved(_)));
    }
}

#[test]
fn reads_unmerged_log_without_writing_any_file() {
    let (directory, store, spec) = create_store_with_campaign();
    let (set_key, _) = store.open_set(spec.clone()).unwrap();
    append_samples(&store, set_key, &[create_sample(0, 1.0)]).unwrap();
    let copy = TempDir::with_prefix("a?b%20#").unwrap();
    for name in [FILE_NAME, "inducta.sqlite-wal"] {
        std::fs::copy(directory.path().join(name), copy.path().join(name)).unwrap();
    }
    let copied_store = Store::open(copy.path(), false).unwrap();
    assert!(read_samples(&copied_store, &spec, "db1").unwrap() == [create_sample(0, 1.0)]);
    assert_matches!(append_samples(&copied_store, set_key, &[]), Err(StoreError::Unlocked(_)));
    assert_eq!(copy.path().read_dir().unwrap().count(), 2);
}

#[test]
fn ignores_late_results_of_deleted_campaign_and_does_not_reuse_its_keys() {
    let (_directory, store, spec) = create_store_with_campaign();
    let (set_key, _) = store.open_set(spec.clone()).unwrap();
    append_samples(&store, set_key, &[create_sample(0, 1.0)]).unwrap();
    let (_, record, status) = store.load_campaigns().unwrap().remove(0);
    store.begin_deletion(spec.campaign_key).wait_blocking().unwrap();
    store.complete_deletion(spec.campaign_key).unwrap();
    store.queue_cached_solutions(spec.campaign_key, vec![([1; 32], Solution::default())]);
    append_samples(&store, set_key, &[create_sample(1, 1.0)]).unwrap();
    let select = "SELECT (SELECT count(*) FROM samples) + (SELECT count(*) FROM cached_solutions)";
    assert_eq!(store.read(|connection| Ok(connection.query_one(select, [], |row| row.get::<_, u32>(0))?)).unwrap(), 0);
    assert!(store.upsert_campaign(record, status).wait_blocking().unwrap() > set_key);
}
