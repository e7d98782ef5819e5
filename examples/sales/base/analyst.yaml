apiVersion: apps/v1
kind: Deployment
metadata:
  name: analyst
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: analyst}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: analyst
        app.kubernetes.io/part-of: sales
        chaosagents.dev/inject: "true"
      annotations:
        chaosagents.dev/shim: |
          inbound: http
          processControl: true
          routes: {llm: OPENAI_BASE_URL, specialist: SPECIALIST_URL}
    spec:
      containers:
        - name: analyst
          image: chaos-agents:0.1.0
          command: [python, -m, chaos_agents.demo.fragile.analyst, --host, 0.0.0.0, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
          env:
            - {name: OPENAI_BASE_URL, value: "http://model:8080/v1"}
            - {name: SPECIALIST_URL, value: "http://specialist:8080"}
---
apiVersion: v1
kind: Service
metadata:
  name: analyst
spec:
  selector: {app.kubernetes.io/name: analyst}
  ports:
    - {port: 8080, targetPort: http}
