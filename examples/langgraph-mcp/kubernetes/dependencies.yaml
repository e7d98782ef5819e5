apiVersion: apps/v1
kind: Deployment
metadata:
  name: sales-tools
spec:
  selector:
    matchLabels: {app: sales-tools}
  template:
    metadata:
      labels: {app: sales-tools}
    spec:
      containers:
        - name: sales-tools
          image: langgraph-mcp:example
          command: [python, tools.py, --host, 0.0.0.0, --tls, /etc/tls]
          readinessProbe:
            tcpSocket: {port: 8443}
            periodSeconds: 1
          volumeMounts:
            - {name: tls, mountPath: /etc/tls}
      volumes:
        - {name: tls, secret: {secretName: sales-tools}}
---
apiVersion: v1
kind: Service
metadata:
  name: sales-tools
spec:
  selector: {app: sales-tools}
  ports:
    - {port: 443, targetPort: 8443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
spec:
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
    spec:
      containers:
        - name: model
          image: chaos-agents:0.1.0
          command: [python, -m, chaos_agents.demo.model, --host, 0.0.0.0, --port, "8080"]
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: model
spec:
  selector: {app: model}
  ports:
    - {port: 8080}
