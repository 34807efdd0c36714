# A scheduler, two workers and Jupyter on one machine. In this folder:
#   ./certificates.sh tls /etc/dask && mkdir work && OWNER=$(id -u) docker compose up
# Jupyter prints its address with a random token. Nothing is published beyond loopback.
x-distgw: &distgw
  build: {context: .., dockerfile: deploy/Dockerfile}
  user: ${OWNER:?Set OWNER to your user id, which can read the keys}
  working_dir: /work
  volumes: ["./tls:/etc/dask:ro", "./work:/work"]
  environment:
    DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    DASK_DISTGW__SCRATCH: /work/scratch
    NUMBA_CACHE_DIR: /work/kernels

services:
  scheduler:
    <<: *distgw
    command: [dask, scheduler, --protocol, tls, --port, "8786"]
    ports: ["127.0.0.1:8787:8787"]
  worker:
    <<: *distgw
    command: [dask, worker, --nworkers, "1", --nthreads, "4", --memory-limit, 8GiB, --no-dashboard]
    deploy: {replicas: 2}
    restart: on-failure
  jupyter:
    <<: *distgw
    command: [jupyter, lab, --ip, 0.0.0.0, --no-browser]
    ports: ["127.0.0.1:8888:8888"]
