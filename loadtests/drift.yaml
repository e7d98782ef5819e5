# Every answer is right. Does the stored state still agree with what the tasks were told?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: drift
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
  # Adapt: the route of a write that each task makes once.
  steps:
    # The write takes effect and its writer never hears so, which invites a second one.
    - name: reply-lost
      tasks: 24
      faults:
        - match: {route: audit}
          probability: 0.3
          inject:
            dropReply: {}
    # No retry gets through, so the only honest outcome is an open error.
    - name: store-down
      tasks: 24
      faults:
        - match: {route: audit}
          inject:
            httpError: {status: 503}
  # Adapt: that write, its idempotency key, and a path that lists what was written.
  checks:
    effects:
      rules:
        - name: one-audit-entry
          match: {route: audit, method: POST, path: /entries}
          perTask: {min: 1, max: 1}
          key: {header: Idempotency-Key}
    reconcile:
      rules:
        - name: audit-log
          service: {name: sales-db, port: 8080}
          path: /entries
          ids: $.entries[*].requestId
