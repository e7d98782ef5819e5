apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: quotes}
spec:
  target:
    selector: {matchLabels: {app: quotes}}
    service: {name: agent}
  load:
    rate: 20
    deadline: 3s
    tasks:
      - name: quote
        request: {path: /ask, json: {item: $(item)}}
        reply: {answerAt: $.answer}
        expect: [{number: $(price)}]
        cases:
          - {item: lamp, price: 42}
          - {item: desk, price: 170}
  baseline: {tasks: 20}
  steps:
    - name: prices-down
      tasks: 60
      faults:
        - match: {route: prices}
          probability: 0.3
          inject: {httpError: {status: 503}}
