# 500 tool calls, a fifth of which lose their reply.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: mcp-stateless-leak}
spec:
  target: {selector: {matchLabels: {app: agent}}, service: {name: agent}}
  load:
    rate: 40
    deadline: 6s
    tasks:
      - name: pay
        request:
          path: /mcp/
          headers: {Accept: "application/json, text/event-stream"}
          json:
            jsonrpc: "2.0"
            id: 1
            method: tools/call
            params: {name: pay, arguments: {amount: 1250, order: $(task.id)}}
        reply: {answerAt: "$.result.content[0].text"}
        expect: [{contains: Paid 1250}]
  baseline: {tasks: 20}
  steps:
    - name: dropped-calls
      tasks: 100
      repeat: 5
      faults:
        - match: {route: inbound}
          probability: 0.2
          inject: {dropReply: {}}
