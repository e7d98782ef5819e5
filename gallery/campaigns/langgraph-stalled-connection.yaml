# One statement gets no answer, on a connection that stays open.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: langgraph-stalled-connection}
spec:
  target: {selector: {matchLabels: {app: agent}}, service: {name: agent}}
  load:
    rate: 5
    deadline: 6s
    tasks:
      - name: pay
        request:
          path: /ask
          json: {question: Pay $(amount) euros. Reference $(task.marker)., order: $(task.id)}
        reply:
          answerAt: $.answer
          errorWhen: [{at: $.answer, regex: (?i)error}]
        expect: [{contains: Paid $(amount)}]
        cases: [{amount: 1250}, {amount: 3470}]
  baseline: {tasks: 6}
  recovery: {within: 5s}
  steps:
    - name: one-stalled-connection
      tasks: 10
      faults:
        - match: {route: db, command: INSERT}
          calls: {first: 1}
          inject: {hang: {}}
