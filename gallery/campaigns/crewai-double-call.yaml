# The payment is made, and its reply is replaced by a 500.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: crewai-double-call}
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
  steps:
    - name: reply-fails
      tasks: 4
      faults:
        - match: {route: till, phase: response}
          calls: {first: 1, per: task}
          inject: {httpError: {status: 500}}
  checks:
    effects:
      rules: [{name: one-payment, match: {route: till}, key: {header: Idempotency-Key}}]
