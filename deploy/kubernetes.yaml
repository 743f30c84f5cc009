# Build and push the image, set it and the addresses below, then:
#   kubectl create secret generic ueba --from-literal=GRAYLOG_TOKEN=...
#   kubectl apply -f deploy/kubernetes.yaml
#   kubectl create job ueba-first-training --from=cronjob/ueba-train
apiVersion: v1
kind: ConfigMap
metadata:
  name: ueba
data:
  graylog.toml: |
    url = "https://graylog.example.com"
    gelf = "tcp://graylog.example.com:12201"
    listen = "0.0.0.0:8322"
    # Behind an Ingress with TLS. Without one: kubectl port-forward deployment/ueba 8322
    # page_url = "https://ueba.example.com"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ueba
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ueba
spec:
  replicas: 1 # a checkpoint has one writer
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: ueba}
  template:
    metadata:
      labels: {app: ueba}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8322"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: ueba
          image: ueba
          args: [run, --config, /etc/ueba/graylog.toml]
          envFrom: [{secretRef: {name: ueba}}]
          ports: [{name: http, containerPort: 8322}]
          # Not /health: that fails while Graylog is down, which a restart does not mend.
          livenessProbe:
            httpGet: {path: /metrics, port: http}
            initialDelaySeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: home, mountPath: /var/lib/ueba}
            - {name: config, mountPath: /etc/ueba}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: ueba}}
        - {name: config, configMap: {name: ueba}}
---
apiVersion: v1
kind: Service
metadata:
  name: ueba
spec:
  selector: {app: ueba}
  ports: [{name: http, port: 8322, targetPort: http}]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: ueba-train
spec:
  schedule: "0 2 * * 0"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
          affinity: # the volume attaches to one node
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - labelSelector: {matchLabels: {app: ueba}}
                  topologyKey: kubernetes.io/hostname
          containers:
            - name: train
              image: ueba
              args: [train, --config, /etc/ueba/graylog.toml]
              envFrom: [{secretRef: {name: ueba}}]
              resources:
                requests: {cpu: "1", memory: 2Gi}
              securityContext: {allowPrivilegeEscalation: false}
              volumeMounts:
                - {name: home, mountPath: /var/lib/ueba}
                - {name: config, mountPath: /etc/ueba}
          volumes:
            - {name: home, persistentVolumeClaim: {claimName: ueba}}
            - {name: config, configMap: {name: ueba}}
