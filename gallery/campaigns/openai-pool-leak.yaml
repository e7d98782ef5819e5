# A burst of 429s, and then no fault at all.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: openai-pool-leak}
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
    - name: throttled
      tasks: 6
      faults:
        - match: {route: llm}
          inject: {httpError: {status: 429}}
  recovery: {within: 8s}
