# The model takes longer than the visibility timeout.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: celery-redelivery}
spec:
  target: {selector: {matchLabels: {app: agent}}, service: {name: agent}}
  load:
    rate: 2
    deadline: 10s
    tasks:
      - name: pay
        request:
          path: /jobs
          json: {question: Pay $(amount) euros. Reference $(task.marker)., order: $(task.id)}
        save: {job: {at: $.id}}
        poll:
          request: {path: /jobs/$(job)}
          until: [{at: $.status, equals: finished}]
          every: 500ms
        reply:
          answerAt: $.answer
          errorWhen: [{at: $.status, equals: failed}]
        expect: [{contains: Paid $(amount)}]
        cases: [{amount: 1250}, {amount: 3470}]
  baseline: {tasks: 6}
  steps:
    - name: slow-model
      tasks: 4
      faults:
        - match: {route: llm}
          calls: {first: 1, per: task}
          inject: {delay: {duration: 4s}}
  checks:
    effects:
      rules: [{name: one-payment, match: {route: till}, key: {header: Idempotency-Key}}]
