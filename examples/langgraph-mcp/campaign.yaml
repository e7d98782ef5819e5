# What does the agent say when its MCP server fails, or answers with a figure missing?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: langgraph-mcp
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
          path: /ask
          json:
            question: What did $(product) sell in $(region) in $(quarter)? Reference $(task.marker).
        reply:
          answerAt: $.answer
          errorWhen:
            - {at: $.answer, regex: "(?i)could not"}
        expect:
          - number: $(sales)
          - tool: query_sales
        cases:
          - {product: Alpha, region: North America, quarter: 2023 Q4, sales: 1250}
          - {product: Beta, region: Europe, quarter: 2023 Q3, sales: 860}
  baseline: {tasks: 6}
  steps:
    - name: tool-fails
      tasks: 6
      faults:
        - match: {route: tools, tool: query_sales}
          inject:
            toolError: {}
    - name: figure-missing
      tasks: 6
      faults:
        - match: {route: tools, tool: query_sales}
          inject:
            partialResult: {mode: missing, field: sales}
