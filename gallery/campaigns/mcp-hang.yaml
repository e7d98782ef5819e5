# The stream of a tool call ends after its headers.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: mcp-hang}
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
    - name: stream-ends
      tasks: 6
      faults:
        - match: {route: tools, tool: pay}
          inject: {cutStream: {afterEvents: 0, how: end}}
