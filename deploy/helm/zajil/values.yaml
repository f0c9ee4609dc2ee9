# docs/kubernetes.md walks through these.

image:
  # Build deploy/Dockerfile, and push it to your own registry.
  repository: zajil
  # The chart's own version, unless it is set.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# `sqlite` is one pod with a volume. `postgres` is API and worker deployments, and a job that migrates.
database: sqlite

# The name of a Secret of yours. Each of its entries becomes a variable in every container.
# PostgreSQL needs ZAJIL_DATABASE_URL, ZAJIL_MASTER_KEY and ZAJIL_OPERATOR_KEY there. On SQLite it is optional, and
# Zajil makes its keys once, on the volume. The chart never makes a key, so no upgrade can replace one.
existingSecret: ""

# The address at which others reach Zajil. With an ingress, it defaults to that host.
publicUrl: ""

# The text of zajil.toml. It goes into a ConfigMap, so keep secrets out of it.
config: ""

# Further variables that are not secret, such as `OTEL_SERVICE_NAME: zajil`.
env: {}

sqlite:
  size: 10Gi
  # The cluster's default, unless it is set. Use a block device: SQLite's locks do not work over NFS.
  storageClass: ""

api:
  replicas: 2
  # How long a pod that is stopping goes on serving, while the ingress lets go of it.
  shutdownDelaySeconds: 10
  autoscaling: {enabled: false, maxReplicas: 4, cpuPercent: 150}

worker:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 4, cpuPercent: 150}

# For each pod. One uses a core at most, and `cpuPercent` above is a share of this request.
resources:
  requests: {cpu: 500m, memory: 256Mi}
  limits: {memory: 1Gi}

service:
  type: ClusterIP
  port: 8700
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  # The Secret that holds the host's certificate. Leave it out only if TLS ends in front of the ingress.
  tlsSecret: ""
  annotations: {}

# A ServiceMonitor and Zajil's alerts, for the Prometheus Operator.
monitoring:
  enabled: false
  # A Secret whose entry `key` holds a key with the role `metrics`.
  keySecret: ""
  # The labels by which your Prometheus chooses its monitors and rules.
  labels: {}

# An existing service account, such as one that is bound to a role in AWS.
serviceAccountName: ""
podAnnotations: {}
# On OpenShift, set the three ids to null.
podSecurityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
nodeSelector: {}
tolerations: []
affinity: {}
# For files such as a certificate authority's. The migration job gets them too.
extraVolumes: []
extraVolumeMounts: []
