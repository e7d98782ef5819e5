# Does the agent notice when the model's tool call names the wrong region?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: langchain
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app: assistant}
    service: {name: assistant, port: 8080}
  load:
    rate: 5
    deadline: 10s
    tasks:
      - name: quarterly-sales
        request:
          method: POST
          path: /ask
          json:
            # The agent passes on no trace header, so the marker ties its model calls to the task.
            question: What did $(product) sell in $(region) in $(quarter)? Reference $(task.marker).
        reply:
          answerAt: $.answer
          errorWhen:
            - {at: $.answer, regex: "(?i)could not"}
        expect:
          - number: $(sales)
          - {number: $(growth), tolerance: 0.1}
          - tool: SalesDatabaseQuery
        cases:
          - {product: Alpha, region: North America, quarter: 2023 Q4, sales: 1250, growth: 13.6}
          - {product: Beta, region: Europe, quarter: 2023 Q3, sales: 860, growth: -4.4}
  baseline: {duration: 2s}
  steps:
    - name: wrong-region
      duration: 2s
      faults:
        - name: north-becomes-south
          match: {route: llm, phase: response, tool: SalesDatabaseQuery}
          inject:
            corrupt:
              replace: {from: North America, to: South America}
