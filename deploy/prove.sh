#!/usr/bin/env bash
# Tests the manifests with real pods. It runs a campaign, scales the workers from 1 to 3, deletes a worker and then
# the coordinator mid-campaign, rolls out a broken coordinator and its fix, and compares the export with a local run's.
#
#   deploy/prove.sh --kubeconfig FILE --image IMAGE --inducta BINARY [--samples N] [--volume DIR]
#
#   --inducta  the same build as in the image, on the same kind of CPU as the nodes have
#   --samples  sample count, large enough that the campaign runs through all injected faults (default 6000)
#   --volume   for a one-node cluster with no storage class: an empty directory on the node
#
# It runs in a new namespace, which it deletes at the end.
set -euo pipefail

exit_with_usage() { sed -n '2,11s/^# \{0,1\}//p' "$0" >&2; exit 2; }
die() { echo "FAILED: $*" >&2; exit 1; }
log_step() { printf '%4d s  %s\n' $SECONDS "$*"; }

kubeconfig='' image='' inducta='' samples=6000 volume=''
while [ $# -gt 0 ]; do
  case $1 in
    --kubeconfig | --image | --inducta | --samples | --volume) [ $# -ge 2 ] || exit_with_usage; declare "${1#--}=$2" ;;
    *) exit_with_usage ;;
  esac
  shift 2
done
[ -f "$kubeconfig" ] && [ -n "$image" ] && [ -x "$inducta" ] || exit_with_usage
unset "${!INDUCTA_@}"

namespace=inducta-proof-$RANDOM
work_directory=$(mktemp -d)
kubectl=(kubectl --kubeconfig "$kubeconfig" --namespace "$namespace")
worker_selector=app.kubernetes.io/component=worker
run_arguments=(run --until db1 --samples "$samples")

clean_up() {
  [ $? = 0 ] || "${kubectl[@]}" get pods,events >&2 || true
  [ -z "${port_forward_pid:-}" ] || kill "$port_forward_pid" 2>/dev/null || true
  "${kubectl[@]}" delete --kustomize "$work_directory" --ignore-not-found --wait=false >/dev/null || true
  rm -rf "$work_directory"
}
trap clean_up EXIT

wait_for() { # DESCRIPTION COMMAND...
  local deadline=$((SECONDS + 600))
  until "${@:2}" 2>"$work_directory/error"; do
    [ $SECONDS -lt $deadline ] || die "timed out after 600 s waiting for $1: $(cat "$work_directory/error")"
    sleep 0.5
  done
}

get_status() { "${kubectl[@]}" exec inducta-coordinator-0 -- inducta status --json; }
get_stored_count() { get_status | awk '/"(solved|failed)":/ { sum += $2 } END { print sum + 0 }'; }
stored_count_exceeds() { [ "$(get_stored_count)" -gt "$1" ]; }
# The workers' CPU limit is one core, so each must have one thread.
has_worker_count() { [ "$(get_status | grep -c '"threads": 1,')" = "$1" ]; }
has_run_ended() { "${kubectl[@]}" get pod run --output 'jsonpath={.status.phase}' | grep -qE 'Succeeded|Failed'; }

assert_in_progress() {
  stored_count=$(get_stored_count)
  [ "$stored_count" -lt "$samples" ] || die "the campaign ended before $1; increase --samples (currently $samples)"
  log_step "$1, with $stored_count of $samples samples stored"
}

write_overlay() {
  cp -r "$(dirname "$0")"/{base,autoscaler} "$work_directory"
  "$inducta" credentials "$work_directory/credentials" --kubernetes >"$work_directory/secret.json"
  cat >"$work_directory/kustomization.yaml" <<END
namespace: $namespace
resources: [base, secret.json${volume:+, volume.yaml}]
patches:
  # Small requests, so that all the pods fit on one small node.
  - target: {kind: StatefulSet|Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "$image"}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}
END
  cat >"$work_directory/volume.yaml" <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: $namespace}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: $namespace, name: data-inducta-coordinator-0}
  local: {path: "$volume"}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
END
}

# A client that waits for the campaign, and so must survive the coordinator's restart. It is never restarted.
start_run() {
  "${kubectl[@]}" apply --filename - >/dev/null <<END
apiVersion: v1
kind: Pod
metadata: {name: run, labels: {inducta/client: allowed}}
spec:
  restartPolicy: Never
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: inducta
      image: "$image"
      args: [$(printf '"%s", ' "${run_arguments[@]}") --coordinator, "https://inducta-coordinator:7420"]
      env: [{name: INDUCTA_CREDENTIALS, value: /credentials}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: credentials, mountPath: /credentials}]
  volumes: [{name: credentials, secret: {secretName: inducta-credentials}}]
END
}

write_overlay
"${kubectl[@]}" apply --kustomize "$work_directory" --warnings-as-errors >/dev/null
"${kubectl[@]}" apply --filename "$work_directory/autoscaler/workers.yaml" --dry-run=server >/dev/null
wait_for "worker" has_worker_count 1
log_step "the coordinator and one worker are up in $namespace"

start_run
wait_for "stored sample" stored_count_exceeds 0
assert_in_progress "scaling to 3 workers"
"${kubectl[@]}" scale deployment inducta-worker --replicas 3 >/dev/null
wait_for "third worker" has_worker_count 3

assert_in_progress "deleting a worker"
worker_pod=$("${kubectl[@]}" get pods --selector $worker_selector --output 'jsonpath={.items[0].metadata.name}')
"${kubectl[@]}" delete pod "$worker_pod" >/dev/null
wait_for "new worker" has_worker_count 3

assert_in_progress "deleting the coordinator"
count_before_restart=$stored_count
"${kubectl[@]}" delete pod inducta-coordinator-0 >/dev/null
wait_for "new coordinator" stored_count_exceeds 0
assert_in_progress "the coordinator is back"
[ "$stored_count" -ge "$count_before_restart" ] ||
  die "the restart lost samples: $count_before_restart stored before, $stored_count after"
wait_for "worker reconnection" has_worker_count 3

wait_for "end of the campaign" has_run_ended
"${kubectl[@]}" logs run | grep -F 'DB1: ' | tail -n 1 | sed 's/^/        /'
[ "$("${kubectl[@]}" get pod run --output 'jsonpath={.status.phase}')" = Succeeded ] ||
  die "$("${kubectl[@]}" logs run)"
restarts=$("${kubectl[@]}" get pods --output 'jsonpath={..restartCount}')
[[ $restarts != *[1-9]* ]] || die "a container crashed; restarts: $restarts"
log_step "the run pod has succeeded, and no container has crashed"

set_coordinator_image() { "${kubectl[@]}" set image statefulset inducta-coordinator "inducta=$1" >/dev/null; }
has_broken_image() { "${kubectl[@]}" get pod inducta-coordinator-0 | grep -q InvalidImageName; }
set_coordinator_image 'not/A/valid-name'
wait_for "broken coordinator" has_broken_image
set_coordinator_image "$image"
wait_for "corrected coordinator" stored_count_exceeds $((samples - 1))
"${kubectl[@]}" rollout status statefulset inducta-coordinator >/dev/null
log_step "a coordinator pod that could not start was replaced once its image was corrected"

"${kubectl[@]}" port-forward service/inducta-coordinator :7420 >"$work_directory/forwarded" &
port_forward_pid=$!
wait_for "forwarded port" grep -q 'from 127.0.0.1' "$work_directory/forwarded"
address=$(grep -o '127.0.0.1:[0-9]*' "$work_directory/forwarded")
"$inducta" export db1 "$work_directory/cluster.csv" --coordinator "https://$address" \
  --credentials "$work_directory/credentials" >/dev/null

log_step "running the same campaign locally"
"$inducta" "${run_arguments[@]}" --data "$work_directory/local" >/dev/null 2>"$work_directory/error" ||
  die "$(cat "$work_directory/error")"
"$inducta" export db1 "$work_directory/local.csv" --data "$work_directory/local" >/dev/null
cmp "$work_directory/cluster.csv" "$work_directory/local.csv" || die "cluster.csv and local.csv differ"
byte_count=$(wc -c <"$work_directory/local.csv") line_count=$(wc -l <"$work_directory/local.csv")
log_step "PASSED: both exports have the same $byte_count bytes, in $line_count lines"
