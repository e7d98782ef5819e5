# Is each accepted order stored exactly once?
apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: celery-orders
spec:
  seed: 7
  target:
    selector:
      matchLabels: {app: orders}
    service: {name: front, port: 8080}
  load:
    rate: 3
    deadline: 15s
    tasks:
      - name: order
        request:
          path: /orders
          json: {request: "Send me a $(item). Reference $(task.marker)."}
        save: {job: {at: $.id}}
        poll:
          request: {path: /orders/$(job)}
          until: [{at: $.status, equals: done}]
          every: 500ms
        reply: {answerAt: $.confirmation}
        expect: [{number: $(price)}]
        cases: [{item: lamp, price: 40}, {item: desk, price: 250}]
  routes:
    - match: {route: llm}
      scripted:
        answers:
          - {when: {question: lamp}, say: Your lamp is on its way. It costs 40 euros.}
          - {when: {question: desk}, say: Your desk is on its way. It costs 250 euros.}
  checks:
    answers: {compare: exact}     # the scripted model is never wrong
    effects:
      rules:
        - name: orders
          match: {route: db, command: INSERT, table: orders}
  warmUp: {tasks: 4}
  baseline: {tasks: 10}
  steps:
    - name: job-delivered-twice
      tasks: 6
      faults:
        - match: {agent: front, route: queue}
          inject: {duplicate: {}}
    - name: commit-reply-lost
      tasks: 6
      faults:
        - match: {agent: worker, route: db, command: COMMIT}
          calls: {first: 1, per: task}
          inject: {dropReply: {}}
    - name: job-lost-on-its-way
      tasks: 6
      faults:
        - match: {agent: worker, route: queue, command: BRPOP}
          calls: {first: 3}       # each costs the worker a reconnection, which takes longer than a job
          inject: {dropReply: {}}
