# One job file on a cluster of its own, which the operator removes afterwards. The job's `out` must
# be in an object store. Make the two secrets as in cluster.yaml, and then:
#   kubectl create configmap distgw-job --from-file=job.toml=study.toml
#   kubectl apply -f deploy/kubernetes/job.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata: {name: study}
spec:
  cluster:
    spec:
      scheduler:
        spec:
          volumes: &keys [{name: tls, secret: {secretName: distgw-tls}}]
          containers:
            - name: scheduler
              image: &image distgw:latest # Push deploy/Dockerfile's image, and name it here.
              args: [dask, scheduler, --protocol, tls, --port, "8786"]
              volumeMounts: [&tls {name: tls, mountPath: /etc/dask, readOnly: true}]
              ports: [{name: http-dashboard, containerPort: 8787}]
              readinessProbe: {httpGet: {port: http-dashboard, path: /health}}
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: study, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, protocol: TCP, port: 8786}
            - {name: http-dashboard, protocol: TCP, port: 8787}
      worker:
        replicas: 4
        spec:
          volumes: *keys
          containers:
            - name: worker
              image: *image
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "8", --memory-limit, 32GiB]
              resources: {limits: {cpu: "8", memory: 32Gi}}
              volumeMounts: [*tls]
              envFrom: &storage [{secretRef: {name: distgw-storage}}]
              # Without this, the operator sets a tcp:// address.
              env: &address [{name: DASK_SCHEDULER_ADDRESS, value: "tls://study-scheduler:8786"}]
  job:
    spec:
      # The operator frees the cluster only once this pod has ended. Apply the job again to resume.
      restartPolicy: Never
      volumes:
        - {name: tls, secret: {secretName: distgw-tls}}
        - {name: job, configMap: {name: distgw-job}}
      containers:
        - name: job
          image: *image
          args: [distgw, run, /job/job.toml]
          volumeMounts: [*tls, {name: job, mountPath: /job}]
          envFrom: *storage
          env: *address
