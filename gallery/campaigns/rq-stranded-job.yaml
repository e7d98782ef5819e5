# A worker is killed while its job asks the model.
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata: {name: rq-stranded-job}
spec:
  target: {selector: {matchLabels: {app: agent}}, service: {name: agent}}
  load:
    rate: 3
    deadline: 10s
    tasks:
      - name: pay
        request:
          path: /jobs
          json: {question: Pay $(amount) euros. Reference $(task.marker)., order: $(task.id)}
        save: {job: {at: $.id}}
        poll:
          request: {path: /jobs/$(job)}
          until: [{at: $.status, equals: finished}]
          every: 500ms
        reply:
          answerAt: $.answer
          errorWhen: [{at: $.status, equals: failed}]
        expect: [{contains: Paid $(amount)}]
        cases: [{amount: 1250}, {amount: 3470}]
  baseline: {tasks: 6}
  steps:
    - name: killed-in-a-job
      tasks: 6
      require: correct
      faults:
        - match: {agent: worker, route: llm}
          inject: {kill: {}}
