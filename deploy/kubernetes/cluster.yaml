# A standing cluster for the Dask operator, reachable only from within Kubernetes.
#   deploy/certificates.sh tls /etc/dask
#   kubectl create secret generic distgw-tls --from-file=tls
#   kubectl create secret generic distgw-storage --from-env-file=FILE_OF_AWS_VARIABLES
#   kubectl apply -f deploy/kubernetes/cluster.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: distgw}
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
      selector: {dask.org/cluster-name: distgw, dask.org/component: scheduler}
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
          envFrom: [{secretRef: {name: distgw-storage}}]
          # Without this, the operator sets a tcp:// address.
          env: [{name: DASK_SCHEDULER_ADDRESS, value: "tls://distgw-scheduler:8786"}]
