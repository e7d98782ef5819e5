apiVersion: apps/v1
kind: Deployment
metadata:
  name: assistant
spec:
  selector:
    matchLabels: {app: assistant}
  template:
    metadata:
      labels:
        app: assistant
        chaosagents.dev/inject: "true"
      annotations:
        chaosagents.dev/shim: |
          inbound: http
          routes:
            llm: OPENAI_BASE_URL
            tools: {host: sales-tools}   # no variable holds this URL
    spec:
      containers:
        - name: assistant
          image: langgraph-mcp:example
          command: [python, agent.py, --host, 0.0.0.0, --port, "8080", "https://sales-tools/mcp"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
          env:
            - {name: OPENAI_BASE_URL, value: "http://model:8080/v1"}
            - {name: OPENAI_API_KEY, value: unused}
            - {name: SSL_CERT_FILE, value: /etc/sales-ca/ca.crt}
          volumeMounts:
            - {name: ca, mountPath: /etc/sales-ca}
      volumes:
        - {name: ca, configMap: {name: sales-ca}}
---
apiVersion: v1
kind: Service
metadata:
  name: assistant
spec:
  selector: {app: assistant}
  ports:
    - {port: 8080, targetPort: http}
