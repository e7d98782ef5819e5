apiVersion: chaosagents.dev/v1alpha1
kind: FaultCampaign
metadata:
  name: test-finding-1
spec:
  seed: 0
  target:
    selector:
      matchLabels:
        app: shop
    service:
      name: agent
  load:
    rate: 20.0
    deadline: 5s
    tasks:
    - request:
        path: /work/order
        json:
          item: $(item)
          id: $(task.id)
          reference: $(task.marker)
      reply:
        answerAt: $.answer
      expect:
      - number: $(price)
      name: order
      cases:
      - item: lamp
        price: 42
      - item: desk
        price: 170
  baseline:
    tasks: 4
  recovery:
    within: 1m
    onUnsettled: restart
  checks:
    answers:
      compare: exact
    ghosts:
      capabilities:
      - agent: agent
        path: /card
        expect:
        - at: $.skills
          missing: false
    leaks:
      gauges:
      - name: subscriptions
    effects:
      rules:
      - name: order
        match:
          route: store
          method: POST
          path: /orders
        key:
          header: Idempotency-Key
        tasks:
        - order
    reconcile:
      rules:
      - name: orders
        service:
          name: backend
        path: /state
        ids: $.orders
        tasks:
        - order
      - name: count
        service:
          name: backend
        path: /state
        counter: $.count
        tasks:
        - order
    lifecycle:
      path: /state
      historyAt: $.past
  steps:
  - name: finding-1
    tasks: 6
    faults:
    - name: httpError-1
      match:
        agent: agent
        route: tool
        method: POST
        path: /price
      inject:
        httpError:
          status: 401
