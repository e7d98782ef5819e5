# These two have no inject label: the campaign's selector matches them, and no fault touches them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: model}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: model
        app.kubernetes.io/part-of: sales
    spec:
      containers:
        - name: model
          image: chaos-agents:0.1.0
          command: [python, -m, chaos_agents.demo.model, --host, 0.0.0.0, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: model
spec:
  selector: {app.kubernetes.io/name: model}
  ports:
    - {port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sales-db
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sales-db}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sales-db
        app.kubernetes.io/part-of: sales
    spec:
      containers:
        - name: sales-db
          image: chaos-agents:0.1.0
          command: [python, -m, chaos_agents.demo.sales_db, --host, 0.0.0.0, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: sales-db
spec:
  selector: {app.kubernetes.io/name: sales-db}
  ports:
    - {port: 8080, targetPort: http}
