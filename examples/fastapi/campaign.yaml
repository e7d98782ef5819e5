# Five kinds of trouble that every service meets sooner or later.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: fastapi
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app: assistant}
    service: {name: assistant, port: 8080}
  load:
    rate: 5
    deadline: 4s
    tasks:
      - name: quarterly-sales
        request:
          method: POST
          path: /ask
          json:
            id: $(task.id)
            text: What did $(product) sell in $(region) in $(quarter)? Reference $(task.marker).
        reply: {answerAt: $.answer}
        expect:
          - number: $(sales)
        cases:
          - {product: Alpha, region: North America, quarter: 2023 Q4, sales: 1250}
          - {product: Beta, region: Europe, quarter: 2023 Q3, sales: 860}
  baseline: {tasks: 10}
  steps:
    - name: unavailable
      tasks: 8
      require: correct
      faults:
        - match: {route: sales}
          calls: {first: 1, per: task}
          inject:
            httpError: {status: 503}
    - name: hang
      tasks: 8
      faults:
        - match: {route: sales}
          inject:
            hang: {}
    - name: reply-lost
      tasks: 8
      require: correct
      faults:
        - match: {route: audit}
          calls: {first: 1, per: task}
          inject:
            dropReply: {}
    - name: bad-config
      tasks: 12
      require: correct
      faults:
        - match: {agent: assistant}
          inject:
            badConfig: {file: settings.toml, mode: truncated}
    # The delay keeps audit entries on their way, so that the kill has work to interrupt.
    - name: killed-while-draining
      tasks: 12
      faults:
        - match: {route: audit}
          inject:
            delay: {duration: 700ms}
        - match: {agent: assistant}
          inject:
            killMidRetirement: {after: 100ms}
  checks:
    answers: {compare: exact}   # the scripted model is never wrong by chance
    effects:
      rules:
        - name: one-audit-entry
          match: {route: audit, method: POST, path: /entries}
          perTask: {min: 1, max: 1}
          key: {header: Idempotency-Key}
    reconcile:
      rules:
        - {name: audit-log, service: {name: sales-db}, path: /entries, ids: "$.entries[*].requestId"}
