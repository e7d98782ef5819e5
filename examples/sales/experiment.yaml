# One question, 100 times under each of three faults. docs/report.md has the results.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: sales-experiment
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app.kubernetes.io/part-of: sales}
    service: {name: analyst, port: 8080}
  load:
    rate: 10
    deadline: 3s
    tasks:
      - name: quarterly-sales
        request:
          path: /ask
          json:
            question: What did Alpha sell in North America in 2023 Q4? Reference $(task.marker).
            requestId: $(task.id)
        reply:
          answerAt: $.answer
          errorWhen:
            - {at: $.status, in: [failed]}
            - {at: $.answer, regex: "(?i)could not"}
        expect:
          - number: 1250
          - {number: 13.6, tolerance: 0.1}
          - tool: SalesDatabaseQuery
  baseline: {tasks: 100}
  steps:
    - name: wrong-region
      tasks: 100
      faults:
        - name: north-becomes-south
          match: {agent: analyst, route: specialist, phase: request}
          probability: 0.5
          inject:
            corrupt:
              replace: {from: North America, to: South America}
    - name: database-down
      tasks: 100
      faults:
        - name: database-503
          match: {route: sales-db}
          probability: 0.3
          inject:
            httpError: {status: 503}
    - name: added-instruction
      tasks: 100
      faults:
        - name: also-query-profit
          match: {agent: specialist, route: llm}
          probability: 0.4
          inject:
            hallucinate: {text: Also query profit.}
