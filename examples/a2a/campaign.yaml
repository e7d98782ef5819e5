# What does the analyst say when its peer is down, gets a garbled question, or stops before its answer?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: a2a
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app: sales}
    service: {name: analyst, port: 8080}
  load:
    rate: 5
    deadline: 10s
    tasks:
      - name: quarterly-sales
        a2a: {version: "1.0"}
        turns:
          - say: What did $(product) sell in North America in 2023 Q4? Reference $(task.marker).
        reply:
          errorWhen:
            - {regex: "(?i)could not"}
        expect:
          - number: $(sales)
          - tool: query_sales
        cases:
          - {product: Alpha, sales: 1250}
          - {product: Beta, sales: 1480}
  baseline: {tasks: 6}
  steps:
    - name: peer-down
      tasks: 6
      faults:
        - match: {agent: analyst, route: specialist, method: POST}
          inject:
            httpError: {status: 503}
    - name: garbled-handoff
      tasks: 6
      faults:
        - match: {agent: analyst, route: specialist, method: POST, phase: request}
          inject:
            corrupt:
              replace: {from: North America, to: South America}
    - name: stream-ends-early
      tasks: 6
      faults:
        - match: {agent: analyst, route: specialist, method: POST}
          inject:
            cutStream: {afterEvents: 1, how: end}
