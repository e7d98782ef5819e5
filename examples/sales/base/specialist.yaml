apiVersion: apps/v1
kind: Deployment
metadata:
  name: specialist
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: specialist}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: specialist
        app.kubernetes.io/part-of: sales
        chaosagents.dev/inject: "true"
      annotations:
        chaosagents.dev/shim: |
          inbound: http
          config: /etc/agent
          processControl: true
          pythonProbe: true
          routes: {llm: OPENAI_BASE_URL, sales-db: SALES_DB_URL, audit: AUDIT_URL}
    spec:
      containers:
        - name: specialist
          image: chaos-agents:0.1.0
          command: [python, -m, chaos_agents.demo.fragile.specialist, --host, 0.0.0.0, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
          env:
            - {name: OPENAI_BASE_URL, value: "http://model:8080/v1"}
            - {name: SALES_DB_URL, value: "http://sales-db:8080"}
            - {name: AUDIT_URL, value: "http://sales-db:8080"}
            - {name: CONFIG_DIR, value: /etc/agent}
          volumeMounts:
            - {name: config, mountPath: /etc/agent}
      volumes:
        - {name: config, configMap: {name: specialist}}
---
apiVersion: v1
kind: Service
metadata:
  name: specialist
spec:
  selector: {app.kubernetes.io/name: specialist}
  ports:
    - {port: 8080, targetPort: http}
