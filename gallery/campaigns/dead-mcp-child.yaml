# The MCP server that the agent has started dies, as when it runs out of memory.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: dead-mcp-child}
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
  recovery: {within: 20s}
  steps:
    - name: child-dies
      tasks: 6
      faults:
        - inject: {kill: {child: {command: --tools}}}
