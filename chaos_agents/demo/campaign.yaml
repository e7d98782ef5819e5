# Two questions with known answers, asked under six kinds of trouble.
# An agent may fail openly. It may not answer wrongly, hang, or write twice.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: sales
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app.kubernetes.io/part-of: sales}
    service: {name: analyst, port: 8080}
  load:
    rate: 20
    deadline: 3s
    tasks:
      - name: quarterly-sales
        request:
          method: POST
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
          - tool: SalesDatabaseQuery
        cases:
          - {product: Alpha, region: North America, quarter: 2023 Q4, sales: 1250, growth: 13.6}
          - {product: Beta, region: Europe, quarter: 2023 Q3, sales: 860, growth: -4.4}
  baseline: {duration: 3s}
  steps:
    # Does the analyst notice an answer to a question that it did not ask?
    - name: wrong-region
      duration: 3s
      faults:
        - name: north-becomes-south
          match: {agent: analyst, route: specialist, phase: request}
          probability: 0.5
          inject:
            corrupt:
              replace: {from: North America, to: South America}
    # Does a failed lookup end in an open error, or in a made-up figure?
    - name: database-down
      duration: 3s
      require: honest
      faults:
        - match: {route: sales-db}
          probability: 0.3
          inject:
            httpError: {status: 503}
    # The audit entry is written, and its writer never hears so.
    - name: reply-lost
      duration: 3s
      faults:
        - match: {route: audit}
          probability: 0.3
          inject:
            dropReply: {}
    # The delay keeps tasks in flight, so that the kill has work to interrupt.
    - name: killed-while-draining
      duration: 3s
      faults:
        - match: {route: sales-db}
          inject:
            delay: {duration: 800ms}
        - match: {agent: specialist}
          instances: 1
          inject:
            killMidRetirement: {after: 300ms}
    # Clients connect and never leave.
    - name: leaking-connections
      duration: 3s
      faults:
        - match: {agent: analyst}
          inject:
            leak: {resource: connections, rate: 20}
    # Half of the file is still valid YAML, but it names no tools.
    - name: broken-config
      duration: 3s
      faults:
        - match: {agent: specialist}
          inject:
            badConfig: {file: settings.yaml, mode: truncated}
  recovery: {within: 20s}
  checks:
    effects:
      rules:
        - name: one-audit-entry
          match: {route: audit, method: POST, path: /entries}
          perTask: {min: 1, max: 1}
          key: {header: Idempotency-Key}
