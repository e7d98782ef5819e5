# For a trial only: they keep nothing, and ask for no password.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: servers
spec:
  selector:
    matchLabels: {app: servers}
  template:
    metadata:
      labels: {app: servers}
    spec:
      containers:
        - name: redis
          image: celery-orders:example
          command: [redis-server, --save, "", --protected-mode, "no"]
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 1
        - name: postgres
          image: celery-orders:example
          command:
            - sh
            - -c
            - >-
              initdb --no-sync -E UTF8 -U orders -D /tmp/data
              && echo 'host all all all trust' >> /tmp/data/pg_hba.conf
              && exec postgres -D /tmp/data -h '*' -k /tmp
          readinessProbe:
            tcpSocket: {port: 5432}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: servers
spec:
  selector: {app: servers}
  ports:
    - {name: redis, port: 6379}
    - {name: postgres, port: 5432}
---
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  url: postgresql://orders@servers:5432/postgres
