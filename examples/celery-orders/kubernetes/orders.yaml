apiVersion: apps/v1
kind: Deployment
metadata:
  name: front
spec:
  selector:
    matchLabels: {app: orders, part: front}
  template:
    metadata:
      labels: {app: orders, part: front, chaosagents.dev/inject: "true"}
      annotations:
        chaosagents.dev/shim: |
          inbound: http
          routes:
            queue: {env: REDIS_URL, protocol: redis}
            db: {env: DATABASE_URL, protocol: postgres}
    spec:
      containers:
        - name: front
          image: celery-orders:example
          command: [uvicorn, "fragile:web", --host, 0.0.0.0, --port, "8080", --no-access-log]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
          env:
            - {name: REDIS_URL, value: "redis://servers:6379/0"}
            - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: database, key: url}}}
---
apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector: {app: orders, part: front}
  ports:
    - {port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: orders, part: worker}
  template:
    metadata:
      labels: {app: orders, part: worker, chaosagents.dev/inject: "true"}
      annotations:
        chaosagents.dev/shim: |
          worker: true
          routes:
            llm: {env: OPENAI_BASE_URL, default: "https://api.openai.com/v1"}
            queue: {env: REDIS_URL, protocol: redis}
            db: {env: DATABASE_URL, protocol: postgres}
    spec:
      containers:
        - name: worker
          image: celery-orders:example
          command: [celery, -A, fragile, worker, --concurrency, "2", --without-mingle]
          env:
            - {name: OPENAI_API_KEY, value: unused}
            - {name: REDIS_URL, value: "redis://servers:6379/0"}
            - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: database, key: url}}}
