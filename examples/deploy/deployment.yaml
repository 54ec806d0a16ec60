apiVersion: apps/v1
kind: Deployment
metadata:
  name: nsctl
  labels:
    app.kubernetes.io/name: nsctl
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: nsctl
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nsctl
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: nsctl
      securityContext:
        runAsNonRoot: true
        # Kubernetes before 1.19 lacks this field; remove it there.
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: nsctl
      containers:
        - name: nsctl
          image: nsctl
          args:
            - run
            - --config=/etc/nsctl/config.yaml
            - --leader-elect-resource-namespace=$(POD_NAMESPACE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: 100m, memory: 100Mi}
            limits: {memory: 200Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/nsctl
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: nsctl-config
