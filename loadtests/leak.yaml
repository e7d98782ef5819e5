# Do the agents give back what they took, once the trouble is over?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: leak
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
  # Adapt: the route of a dependency, and the agent that takes questions.
  steps:
    # Most leaks are on error paths. Memory and threads take three cycles to tell from a warm pool.
    - name: tool-errors
      tasks: 24
      repeat: 3
      faults:
        - match: {route: sales-db}
          probability: 0.5
          inject:
            httpError: {status: 503}
    - name: abandoned-connections
      tasks: 24
      faults:
        - match: {agent: analyst}
          inject:
            leak: {resource: connections, rate: 20}
  checks:
    # Add your agent's own gauges, as in `gauges: [{name: open_subscriptions}]`.
    leaks: {descriptors: 3}
