#!/bin/bash
# Runs a job file on a cluster that lasts as long as the allocation. From a shared folder:
#   deploy/certificates.sh tls
#   DASK_CONFIG=$PWD/tls sbatch deploy/slurm/job.sbatch study.toml
# If time runs out, submit it again: it resumes.
#SBATCH --job-name=distgw
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=04:00:00
set -euo pipefail
: "${DASK_CONFIG:?Set DASK_CONFIG to the folder that certificates.sh made}"
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True # Without keys, fail rather than open up.

file=$PWD/scheduler-$SLURM_JOB_ID.json
trap 'kill $(jobs -p); rm -f "$file"' EXIT
rm -f "$file" # A requeued job keeps its id.

dask scheduler --protocol tls --host "$SLURMD_NODENAME" --port 0 --scheduler-file "$file" \
    --no-dashboard --dashboard-address 127.0.0.1:0 &

# One process a node, whose threads share one copy of the graph.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" \
    dask worker --scheduler-file "$file" --nworkers 1 --nthreads "$SLURM_CPUS_PER_TASK" \
    --memory-limit "${SLURM_MEM_PER_NODE}MiB" --no-dashboard --dashboard-address 127.0.0.1:0 &

distgw run "$@" --scheduler-file "$file"
