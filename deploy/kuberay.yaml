# One study as a RayJob, with its results on a volume that outlives it. Fill in the image; see docs/clusters.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rso-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rso
spec:
  entrypoint: rso run /study/study.toml --out /runs/study --resume --address auto --workers 8
  backoffLimit: 3  # each retry gets a new cluster, and goes on from the journal
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 3600  # time to copy the results from the head
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata:
          labels: {app: rso-head}
        spec:
          securityContext: {fsGroup: 1000}
          containers:
            - name: head
              image: &image registry.example.com/rso-study:1
              resources:
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: rso-runs}
    workerGroupSpecs:
      - groupName: solvers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            shareProcessNamespace: true  # gives the pod a first process that reaps each attempt's supervisor
            containers:
              - name: solver
                image: *image
                resources:
                  limits: {cpu: "4", memory: 8Gi}
