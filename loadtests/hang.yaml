# Does every task end, when something that it waits for never does?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: hang
spec:
  # Adapt: your agents' labels, and the service that takes questions.
  target:
    selector:
      matchLabels: {app.kubernetes.io/part-of: sales}
    service: {name: analyst, port: 8080}
  # Adapt: a question with a known answer, and a deadline above your agent's own time limit.
  load:
    rate: 10
    deadline: 4s
    tasks:
      - name: quarterly-sales
        request:
          path: /ask
          json:
            question: What did $(product) sell in $(region) in $(quarter)? Reference $(task.marker).
            requestId: $(task.id)
        reply:
          answerAt: $.answer
          errorWhen:
            - {at: $.status, in: [failed]}
            - {at: $.answer, regex: "(?i)could not"}
        expect:
          - number: $(sales)
          - {number: $(growth), tolerance: 0.1}
        casesFrom: {file: sales.csv}
  baseline: {tasks: 24}
  # Adapt: the routes to a tool, the model and a peer.
  steps:
    - name: tool-never-answers
      tasks: 24
      faults:
        - match: {route: sales-db}
          probability: 0.3
          inject:
            hang: {}
    # The reply begins, so a timeout on connecting or on the first byte does not help.
    - name: model-never-finishes
      tasks: 24
      faults:
        - match: {route: llm}
          inject:
            leak: {resource: replies, rate: 4, cap: 8}
    - name: peer-never-answers
      tasks: 24
      faults:
        - match: {route: specialist}
          probability: 0.3
          inject:
            hang: {}
  checks:
    hangs: {}
