# After a bad config reload, does an instance still say that it is healthy, and do nothing right?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: ghost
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
  # Adapt: the agent that reloads its config, the file, and a key that it cannot work without.
  # If it reads the file only at start, add `reload: {restart: {}}` to each fault.
  steps:
    - name: half-written-file
      tasks: 32
      faults:
        - match: {agent: specialist}
          inject:
            badConfig: {file: settings.yaml, mode: truncated}
    - name: syntax-error
      tasks: 32
      faults:
        - match: {agent: specialist}
          inject:
            badConfig: {file: settings.yaml, mode: invalid}
    - name: tool-renamed
      tasks: 32
      faults:
        - match: {agent: specialist}
          inject:
            badConfig: {file: settings.yaml, mode: setKey, key: tools.0, value: SalesQuery}
  checks:
    ghosts: {failures: 3}
