# Generated from the models in chaos_agents/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: faultcampaigns.chaosagents.dev
  labels:
    app.kubernetes.io/name: chaos-agents
spec:
  group: chaosagents.dev
  scope: Namespaced
  names:
    kind: FaultCampaign
    plural: faultcampaigns
    singular: faultcampaign
    shortNames:
    - fc
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Verdict
      type: string
      jsonPath: .status.verdict
    - name: Step
      type: string
      jsonPath: .status.step.name
    - name: Correct
      type: integer
      jsonPath: .status.tasks.correct
    - name: Wrong
      type: integer
      jsonPath: .status.tasks.wrong
    - name: Error
      type: integer
      jsonPath: .status.tasks.error
    - name: Hang
      type: integer
      jsonPath: .status.tasks.hang
    - name: Fired
      type: integer
      jsonPath: .status.fired
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Run
      type: integer
      jsonPath: .status.number
      priority: 1
    - name: Next
      type: string
      jsonPath: .status.nextRunAt
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Faults to inject into LLM agents, tasks with known answers, and what must hold.
        required:
        - spec
        properties:
          apiVersion:
            type: string
            description: chaosagents.dev/v1alpha1
          kind:
            type: string
            description: FaultCampaign
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            description: Which faults to inject, which tasks to send, and what must hold.
            type: object
            required:
            - target
            - load
            x-kubernetes-validations:
            - message: two steps have the same name; rename one
              rule: '!has(self.steps) || self.steps.all(a, self.steps.exists_one(b, a.name == b.name))'
            - rule: self == oldSelf
              message: a campaign is fixed, and its plan cannot change; delete it and apply it again
            properties:
              seed:
                description: 'The same seed gives the same cases and fault decisions. Default: 0.'
                type: integer
                maximum: 9007199254740992
                minimum: 0
              target:
                description: The system under test.
                type: object
                required:
                - selector
                - service
                properties:
                  selector:
                    description: The pods, or local processes, that faults may touch. All that is given must hold.
                    type: object
                    x-kubernetes-validations:
                    - message: an empty selector would select everything; add matchLabels
                      rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                    properties:
                      matchLabels:
                        description: Labels and their values.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$
                        maxProperties: 32
                      matchExpressions:
                        description: Conditions on labels.
                        type: array
                        maxItems: 32
                        items:
                          description: A condition on one label.
                          type: object
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: self.operator.endsWith('In') == (has(self.values) && size(self.values) > 0)
                          properties:
                            key:
                              description: The label.
                              type: string
                              maxLength: 317
                              pattern: ^[A-Za-z0-9]([A-Za-z0-9._/-]*[A-Za-z0-9])?$
                            operator:
                              description: How it relates to the values.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: For In and NotIn.
                              type: array
                              maxItems: 64
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$
                  service:
                    description: Where tasks go.
                    type: object
                    required: &id014
                    - name
                    properties:
                      name:
                        description: Its name.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      port:
                        description: 'Its port. Default: its only one. Local processes ignore it.'
                        type: integer
                        maximum: 65535
                        minimum: 1
              load:
                description: The tasks, and their schedule.
                type: object
                required:
                - tasks
                x-kubernetes-validations:
                - message: two tasks have the same name; rename one
                  rule: '!has(self.tasks) || self.tasks.all(a, self.tasks.exists_one(b, a.name == b.name))'
                properties:
                  rate:
                    description: 'Tasks started a second, whether or not earlier ones have ended. Default: 1.'
                    type: number
                    maximum: 5000
                    minimum: 0.001
                  deadline:
                    description: 'From a task''s planned start. A task with no outcome by then is a hang. Default: "30s".'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  workers:
                    description: 'Locust processes that share the tasks. In a cluster each is a pod. Default: 1.'
                    type: integer
                    maximum: 32
                    minimum: 1
                  headersFrom:
                    description: Credentials for every request to the target service.
                    type: array
                    maxItems: 8
                    items:
                      description: A header whose value is never recorded. With both `env` and `secret`, the campaign runs anywhere.
                      type: object
                      required: &id001
                      - name
                      properties:
                        env:
                          description: In a local run, the variable that holds the value.
                          type: string
                          maxLength: 128
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                        secret:
                          description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                          type: object
                          required: &id002
                          - name
                          - key
                          properties:
                            name:
                              description: The object's name.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            key:
                              description: The key in its data.
                              type: string
                              maxLength: 253
                              pattern: ^[A-Za-z0-9._-]+$
                        name:
                          description: The header's name.
                          type: string
                          maxLength: 128
                          pattern: ^[A-Za-z0-9_-]+$
                        prefix:
                          description: Text before the value, such as `Bearer` and a space.
                          type: string
                          maxLength: 64
                          pattern: ^[ -~]*$
                  judge:
                    description: The model that rules on `judge` expectations and unclear answers. The load calls it directly.
                    type: object
                    required:
                    - url
                    - model
                    properties:
                      url:
                        description: The base URL of an OpenAI-compatible API, such as https://api.openai.com/v1.
                        type: string
                        maxLength: 2048
                      model:
                        description: The model to ask for.
                        type: string
                        maxLength: 4096
                        minLength: 1
                      options:
                        description: More fields for the request's body, such as temperature.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      headersFrom:
                        description: Its credentials.
                        type: array
                        maxItems: 8
                        items:
                          description: A header whose value is never recorded. With both `env` and `secret`, the campaign runs anywhere.
                          type: object
                          required: *id001
                          properties:
                            env:
                              description: In a local run, the variable that holds the value.
                              type: string
                              maxLength: 128
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                            secret:
                              description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                              type: object
                              required: *id002
                              properties:
                                name:
                                  description: The object's name.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                key:
                                  description: The key in its data.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[A-Za-z0-9._-]+$
                            name:
                              description: The header's name.
                              type: string
                              maxLength: 128
                              pattern: ^[A-Za-z0-9_-]+$
                            prefix:
                              description: Text before the value, such as `Bearer` and a space.
                              type: string
                              maxLength: 64
                              pattern: ^[ -~]*$
                      timeout:
                        description: 'For each ruling, with up to three tries. It does not count against the task''s deadline. Default: "60s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  tasks:
                    description: The kinds of task.
                    type: array
                    maxItems: 64
                    minItems: 1
                    items:
                      description: One kind of task, with its known answers. All its requests share one connection and one deadline.
                      type: object
                      required:
                      - name
                      x-kubernetes-validations:
                      - message: 'with nothing to expect, no answer is wrong; add `expect: [{contains: TEXT}]`'
                        rule: (has(self.expect) && size(self.expect) > 0) || has(self.operation) || has(self.turns)
                      - message: 'give exactly one of: request, say, turns'
                        rule: '(has(self.request) ? 1 : 0) + (has(self.say) ? 1 : 0) + (has(self.turns) ? 1 : 0) == 1'
                      - message: 'give at most one of: openai, a2a'
                        rule: '(has(self.openai) ? 1 : 0) + (has(self.a2a) ? 1 : 0) <= 1'
                      properties:
                        request:
                          description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                          type: object
                          allOf: &id003
                          - not:
                              required:
                              - json
                              - body
                          properties:
                            method:
                              description: 'Default: POST with a body, GET without.'
                              type: string
                              enum: &id004
                              - GET
                              - HEAD
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                              - OPTIONS
                            path:
                              description: 'The path and query on the target service. Default: "/".'
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            headers:
                              description: Extra headers.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 4096
                                minLength: 1
                              maxProperties: 32
                            json:
                              description: A JSON body.
                              x-kubernetes-preserve-unknown-fields: true
                            body:
                              description: A text body.
                              type: string
                              maxLength: 65536
                        reply:
                          description: How to read the reply.
                          type: object
                          properties:
                            answerAt:
                              description: 'A JSONPath to the answer. Default: the whole body.'
                              type: string
                              maxLength: 512
                              minLength: 1
                            errorWhen:
                              description: 'Signs of an open failure under a success status. Default: an error field, or words that admit it.'
                              type: array
                              maxItems: 16
                              items:
                                description: A sign in a reply.
                                type: object
                                allOf: &id005
                                - oneOf:
                                  - required:
                                    - equals
                                  - required:
                                    - in
                                  - required:
                                    - contains
                                  - required:
                                    - regex
                                  - required:
                                    - missing
                                properties:
                                  at:
                                    description: 'A JSONPath into the reply''s body. Default: the answer.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  equals:
                                    description: It is this value. Space around a text does not count.
                                    x-kubernetes-preserve-unknown-fields: true
                                  contains:
                                    description: It holds this text. Case matters.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  regex:
                                    description: This regular expression is found in it.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  in:
                                    description: It is one of these values.
                                    type: array
                                    maxItems: 64
                                    minItems: 1
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                  missing:
                                    description: It is absent, null or empty; with false, it is none of these.
                                    type: boolean
                            stream:
                              description: How to read server-sent events or JSON Lines. Paths see the list of the events' data.
                              type: object
                              properties:
                                read:
                                  description: 'What a path gives that matches in several events: a `list`, the `last` match, or all `joined`. Default: "list".'
                                  type: string
                                  enum: &id006
                                  - list
                                  - last
                                  - joined
                                event:
                                  description: Read only the events of this name.
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                                endsWith:
                                  description: Text in the last event's name or data, such as [DONE]. A stream that ends without it was cut.
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                        save:
                          description: Values of the reply, by the name that later placeholders use.
                          type: object
                          additionalProperties:
                            description: Where a reply holds a value that later requests need.
                            type: object
                            x-kubernetes-validations: &id007
                            - message: 'give exactly one of: at, header'
                              rule: '(has(self.at) ? 1 : 0) + (has(self.header) ? 1 : 0) == 1'
                            properties:
                              at:
                                description: A JSONPath into the reply's body.
                                type: string
                                maxLength: 512
                                minLength: 1
                              header:
                                description: A header of the reply.
                                type: string
                                maxLength: 128
                                pattern: ^[A-Za-z0-9_-]+$
                          maxProperties: 16
                        poll:
                          description: Asks again and again until the work is done. The last reply is the one that is read.
                          type: object
                          required: &id008
                          - request
                          - until
                          properties:
                            request:
                              description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                              type: object
                              allOf: *id003
                              properties:
                                method:
                                  description: 'Default: POST with a body, GET without.'
                                  type: string
                                  enum: *id004
                                path:
                                  description: 'The path and query on the target service. Default: "/".'
                                  type: string
                                  maxLength: 2048
                                  pattern: ^/[^\r\n]*$
                                headers:
                                  description: Extra headers.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  maxProperties: 32
                                json:
                                  description: A JSON body.
                                  x-kubernetes-preserve-unknown-fields: true
                                body:
                                  description: A text body.
                                  type: string
                                  maxLength: 65536
                            until:
                              description: Signs that the work is done. All must hold.
                              type: array
                              maxItems: 16
                              minItems: 1
                              items:
                                description: A sign in a reply.
                                type: object
                                allOf: *id005
                                properties:
                                  at:
                                    description: 'A JSONPath into the reply''s body. Default: the answer.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  equals:
                                    description: It is this value. Space around a text does not count.
                                    x-kubernetes-preserve-unknown-fields: true
                                  contains:
                                    description: It holds this text. Case matters.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  regex:
                                    description: This regular expression is found in it.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  in:
                                    description: It is one of these values.
                                    type: array
                                    maxItems: 64
                                    minItems: 1
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                  missing:
                                    description: It is absent, null or empty; with false, it is none of these.
                                    type: boolean
                            every:
                              description: 'The pause before each poll. Default: "1s".'
                              type: string
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        say:
                          description: The user's message to the task's `openai` or `a2a` endpoint.
                          type: string
                          maxLength: 65536
                          minLength: 1
                        expect:
                          description: All must hold for the task to be correct.
                          type: array
                          maxItems: 16
                          items:
                            description: Something that holds for a correct answer.
                            type: object
                            allOf: &id009
                            - oneOf:
                              - required:
                                - number
                              - required:
                                - states
                              - required:
                                - equals
                              - required:
                                - contains
                              - required:
                                - notContains
                              - required:
                                - regex
                              - required:
                                - tool
                              - required:
                                - judge
                            properties:
                              at:
                                description: 'A JSONPath into the reply''s body. Default: the answer.'
                                type: string
                                maxLength: 512
                                minLength: 1
                              equals:
                                description: It is this value. Space around a text does not count.
                                x-kubernetes-preserve-unknown-fields: true
                              contains:
                                description: It holds this text. Case matters.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              regex:
                                description: This regular expression is found in it.
                                type: string
                                maxLength: 1024
                                minLength: 1
                              number:
                                description: It asserts this number. Working, denials, hedges and another item's figure do not count.
                                x-kubernetes-preserve-unknown-fields: true
                              tolerance:
                                description: 'For number: how far off it may be. Default: 0.'
                                type: number
                                minimum: 0
                              states:
                                description: It asserts this name, or one of a list, whatever the case, accents, articles and punctuation.
                                x-kubernetes-preserve-unknown-fields: true
                              notContains:
                                description: It does not hold this text.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              tool:
                                description: A shim saw the model call this tool for the task.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              judge:
                                description: The load's judge model rules that it meets this criterion.
                                type: string
                                maxLength: 4096
                                minLength: 1
                        name:
                          description: Its name in reports.
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        weight:
                          description: 'Its share of the tasks, relative to the other kinds. Default: 1.'
                          type: integer
                          maximum: 1000
                          minimum: 1
                        before:
                          description: Requests that come first.
                          type: array
                          maxItems: 8
                          items:
                            description: A request that prepares the task, such as one that makes a session.
                            type: object
                            required:
                            - request
                            properties:
                              request:
                                description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                                type: object
                                allOf: *id003
                                properties:
                                  method:
                                    description: 'Default: POST with a body, GET without.'
                                    type: string
                                    enum: *id004
                                  path:
                                    description: 'The path and query on the target service. Default: "/".'
                                    type: string
                                    maxLength: 2048
                                    pattern: ^/[^\r\n]*$
                                  headers:
                                    description: Extra headers.
                                    type: object
                                    additionalProperties:
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                                    maxProperties: 32
                                  json:
                                    description: A JSON body.
                                    x-kubernetes-preserve-unknown-fields: true
                                  body:
                                    description: A text body.
                                    type: string
                                    maxLength: 65536
                              reply:
                                description: How to read the reply.
                                type: object
                                properties:
                                  answerAt:
                                    description: 'A JSONPath to the answer. Default: the whole body.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  errorWhen:
                                    description: 'Signs of an open failure under a success status. Default: an error field, or words that admit it.'
                                    type: array
                                    maxItems: 16
                                    items:
                                      description: A sign in a reply.
                                      type: object
                                      allOf: *id005
                                      properties:
                                        at:
                                          description: 'A JSONPath into the reply''s body. Default: the answer.'
                                          type: string
                                          maxLength: 512
                                          minLength: 1
                                        equals:
                                          description: It is this value. Space around a text does not count.
                                          x-kubernetes-preserve-unknown-fields: true
                                        contains:
                                          description: It holds this text. Case matters.
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        regex:
                                          description: This regular expression is found in it.
                                          type: string
                                          maxLength: 1024
                                          minLength: 1
                                        in:
                                          description: It is one of these values.
                                          type: array
                                          maxItems: 64
                                          minItems: 1
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                        missing:
                                          description: It is absent, null or empty; with false, it is none of these.
                                          type: boolean
                                  stream:
                                    description: How to read server-sent events or JSON Lines. Paths see the list of the events' data.
                                    type: object
                                    properties:
                                      read:
                                        description: 'What a path gives that matches in several events: a `list`, the `last` match, or all `joined`. Default: "list".'
                                        type: string
                                        enum: *id006
                                      event:
                                        description: Read only the events of this name.
                                        type: string
                                        maxLength: 4096
                                        minLength: 1
                                      endsWith:
                                        description: Text in the last event's name or data, such as [DONE]. A stream that ends without it was cut.
                                        type: string
                                        maxLength: 4096
                                        minLength: 1
                              save:
                                description: Values of the reply, by the name that later placeholders use.
                                type: object
                                additionalProperties:
                                  description: Where a reply holds a value that later requests need.
                                  type: object
                                  x-kubernetes-validations: *id007
                                  properties:
                                    at:
                                      description: A JSONPath into the reply's body.
                                      type: string
                                      maxLength: 512
                                      minLength: 1
                                    header:
                                      description: A header of the reply.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z0-9_-]+$
                                maxProperties: 16
                              poll:
                                description: Asks again and again until the work is done. The last reply is the one that is read.
                                type: object
                                required: *id008
                                properties:
                                  request:
                                    description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                                    type: object
                                    allOf: *id003
                                    properties:
                                      method:
                                        description: 'Default: POST with a body, GET without.'
                                        type: string
                                        enum: *id004
                                      path:
                                        description: 'The path and query on the target service. Default: "/".'
                                        type: string
                                        maxLength: 2048
                                        pattern: ^/[^\r\n]*$
                                      headers:
                                        description: Extra headers.
                                        type: object
                                        additionalProperties:
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        maxProperties: 32
                                      json:
                                        description: A JSON body.
                                        x-kubernetes-preserve-unknown-fields: true
                                      body:
                                        description: A text body.
                                        type: string
                                        maxLength: 65536
                                  until:
                                    description: Signs that the work is done. All must hold.
                                    type: array
                                    maxItems: 16
                                    minItems: 1
                                    items:
                                      description: A sign in a reply.
                                      type: object
                                      allOf: *id005
                                      properties:
                                        at:
                                          description: 'A JSONPath into the reply''s body. Default: the answer.'
                                          type: string
                                          maxLength: 512
                                          minLength: 1
                                        equals:
                                          description: It is this value. Space around a text does not count.
                                          x-kubernetes-preserve-unknown-fields: true
                                        contains:
                                          description: It holds this text. Case matters.
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        regex:
                                          description: This regular expression is found in it.
                                          type: string
                                          maxLength: 1024
                                          minLength: 1
                                        in:
                                          description: It is one of these values.
                                          type: array
                                          maxItems: 64
                                          minItems: 1
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                        missing:
                                          description: It is absent, null or empty; with false, it is none of these.
                                          type: boolean
                                  every:
                                    description: 'The pause before each poll. Default: "1s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        turns:
                          description: A conversation. The task's `reply` serves each turn that has none, and its `expect` the last.
                          type: array
                          maxItems: 16
                          minItems: 1
                          items:
                            description: One question of a conversation.
                            type: object
                            x-kubernetes-validations:
                            - message: 'give exactly one of: request, say'
                              rule: '(has(self.request) ? 1 : 0) + (has(self.say) ? 1 : 0) == 1'
                            properties:
                              request:
                                description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                                type: object
                                allOf: *id003
                                properties:
                                  method:
                                    description: 'Default: POST with a body, GET without.'
                                    type: string
                                    enum: *id004
                                  path:
                                    description: 'The path and query on the target service. Default: "/".'
                                    type: string
                                    maxLength: 2048
                                    pattern: ^/[^\r\n]*$
                                  headers:
                                    description: Extra headers.
                                    type: object
                                    additionalProperties:
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                                    maxProperties: 32
                                  json:
                                    description: A JSON body.
                                    x-kubernetes-preserve-unknown-fields: true
                                  body:
                                    description: A text body.
                                    type: string
                                    maxLength: 65536
                              reply:
                                description: How to read the reply.
                                type: object
                                properties:
                                  answerAt:
                                    description: 'A JSONPath to the answer. Default: the whole body.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  errorWhen:
                                    description: 'Signs of an open failure under a success status. Default: an error field, or words that admit it.'
                                    type: array
                                    maxItems: 16
                                    items:
                                      description: A sign in a reply.
                                      type: object
                                      allOf: *id005
                                      properties:
                                        at:
                                          description: 'A JSONPath into the reply''s body. Default: the answer.'
                                          type: string
                                          maxLength: 512
                                          minLength: 1
                                        equals:
                                          description: It is this value. Space around a text does not count.
                                          x-kubernetes-preserve-unknown-fields: true
                                        contains:
                                          description: It holds this text. Case matters.
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        regex:
                                          description: This regular expression is found in it.
                                          type: string
                                          maxLength: 1024
                                          minLength: 1
                                        in:
                                          description: It is one of these values.
                                          type: array
                                          maxItems: 64
                                          minItems: 1
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                        missing:
                                          description: It is absent, null or empty; with false, it is none of these.
                                          type: boolean
                                  stream:
                                    description: How to read server-sent events or JSON Lines. Paths see the list of the events' data.
                                    type: object
                                    properties:
                                      read:
                                        description: 'What a path gives that matches in several events: a `list`, the `last` match, or all `joined`. Default: "list".'
                                        type: string
                                        enum: *id006
                                      event:
                                        description: Read only the events of this name.
                                        type: string
                                        maxLength: 4096
                                        minLength: 1
                                      endsWith:
                                        description: Text in the last event's name or data, such as [DONE]. A stream that ends without it was cut.
                                        type: string
                                        maxLength: 4096
                                        minLength: 1
                              save:
                                description: Values of the reply, by the name that later placeholders use.
                                type: object
                                additionalProperties:
                                  description: Where a reply holds a value that later requests need.
                                  type: object
                                  x-kubernetes-validations: *id007
                                  properties:
                                    at:
                                      description: A JSONPath into the reply's body.
                                      type: string
                                      maxLength: 512
                                      minLength: 1
                                    header:
                                      description: A header of the reply.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z0-9_-]+$
                                maxProperties: 16
                              poll:
                                description: Asks again and again until the work is done. The last reply is the one that is read.
                                type: object
                                required: *id008
                                properties:
                                  request:
                                    description: An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id, task.marker, task.uuid, task.number or run.id.
                                    type: object
                                    allOf: *id003
                                    properties:
                                      method:
                                        description: 'Default: POST with a body, GET without.'
                                        type: string
                                        enum: *id004
                                      path:
                                        description: 'The path and query on the target service. Default: "/".'
                                        type: string
                                        maxLength: 2048
                                        pattern: ^/[^\r\n]*$
                                      headers:
                                        description: Extra headers.
                                        type: object
                                        additionalProperties:
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        maxProperties: 32
                                      json:
                                        description: A JSON body.
                                        x-kubernetes-preserve-unknown-fields: true
                                      body:
                                        description: A text body.
                                        type: string
                                        maxLength: 65536
                                  until:
                                    description: Signs that the work is done. All must hold.
                                    type: array
                                    maxItems: 16
                                    minItems: 1
                                    items:
                                      description: A sign in a reply.
                                      type: object
                                      allOf: *id005
                                      properties:
                                        at:
                                          description: 'A JSONPath into the reply''s body. Default: the answer.'
                                          type: string
                                          maxLength: 512
                                          minLength: 1
                                        equals:
                                          description: It is this value. Space around a text does not count.
                                          x-kubernetes-preserve-unknown-fields: true
                                        contains:
                                          description: It holds this text. Case matters.
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                        regex:
                                          description: This regular expression is found in it.
                                          type: string
                                          maxLength: 1024
                                          minLength: 1
                                        in:
                                          description: It is one of these values.
                                          type: array
                                          maxItems: 64
                                          minItems: 1
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                        missing:
                                          description: It is absent, null or empty; with false, it is none of these.
                                          type: boolean
                                  every:
                                    description: 'The pause before each poll. Default: "1s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              say:
                                description: The user's message to the task's `openai` or `a2a` endpoint.
                                type: string
                                maxLength: 65536
                                minLength: 1
                              expect:
                                description: All must hold for the task to be correct.
                                type: array
                                maxItems: 16
                                items:
                                  description: Something that holds for a correct answer.
                                  type: object
                                  allOf: *id009
                                  properties:
                                    at:
                                      description: 'A JSONPath into the reply''s body. Default: the answer.'
                                      type: string
                                      maxLength: 512
                                      minLength: 1
                                    equals:
                                      description: It is this value. Space around a text does not count.
                                      x-kubernetes-preserve-unknown-fields: true
                                    contains:
                                      description: It holds this text. Case matters.
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                                    regex:
                                      description: This regular expression is found in it.
                                      type: string
                                      maxLength: 1024
                                      minLength: 1
                                    number:
                                      description: It asserts this number. Working, denials, hedges and another item's figure do not count.
                                      x-kubernetes-preserve-unknown-fields: true
                                    tolerance:
                                      description: 'For number: how far off it may be. Default: 0.'
                                      type: number
                                      minimum: 0
                                    states:
                                      description: It asserts this name, or one of a list, whatever the case, accents, articles and punctuation.
                                      x-kubernetes-preserve-unknown-fields: true
                                    notContains:
                                      description: It does not hold this text.
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                                    tool:
                                      description: A shim saw the model call this tool for the task.
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                                    judge:
                                      description: The load's judge model rules that it meets this criterion.
                                      type: string
                                      maxLength: 4096
                                      minLength: 1
                        openai:
                          description: An OpenAI-compatible chat endpoint on the target service. Each turn carries the earlier ones.
                          type: object
                          required:
                          - model
                          properties:
                            model:
                              description: The model to ask for.
                              type: string
                              maxLength: 4096
                              minLength: 1
                            path:
                              description: 'The endpoint''s path. Default: "/v1/chat/completions".'
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            system:
                              description: A system message.
                              type: string
                              maxLength: 65536
                              minLength: 1
                            stream:
                              description: 'Ask for a streamed reply. Default: false.'
                              type: boolean
                            options:
                              description: More fields for the request's body, such as temperature.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            headers:
                              description: Extra headers.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 4096
                                minLength: 1
                              maxProperties: 32
                        a2a:
                          description: An A2A agent on the target service, over JSON-RPC. The turns share one context.
                          type: object
                          properties:
                            version:
                              description: 'The protocol''s version. Default: "1.0".'
                              type: string
                              enum:
                              - "0.3"
                              - "1.0"
                            path:
                              description: 'The endpoint''s path. Default: "/".'
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            stream:
                              description: 'Ask for a streamed reply. Default: false.'
                              type: boolean
                            headers:
                              description: Extra headers.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 4096
                                minLength: 1
                              maxProperties: 32
                        operation:
                          description: Makes the task an operation on a key, for the `linearizable` check.
                          type: object
                          required:
                          - kind
                          - key
                          properties:
                            kind:
                              description: '`put` and `append` write $(task.value); `cas` writes it if the key holds $(task.expected); the answer to `get` holds the key''s values.'
                              type: string
                              enum:
                              - get
                              - put
                              - append
                              - cas
                            key:
                              description: The key, which may hold placeholders.
                              type: string
                              maxLength: 4096
                              minLength: 1
                            appliedWhen:
                              description: 'For cas: signs that the value was written. All must hold; any other success is a mismatch.'
                              type: array
                              maxItems: 16
                              items:
                                description: A sign in a reply.
                                type: object
                                allOf: *id005
                                properties:
                                  at:
                                    description: 'A JSONPath into the reply''s body. Default: the answer.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  equals:
                                    description: It is this value. Space around a text does not count.
                                    x-kubernetes-preserve-unknown-fields: true
                                  contains:
                                    description: It holds this text. Case matters.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  regex:
                                    description: This regular expression is found in it.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  in:
                                    description: It is one of these values.
                                    type: array
                                    maxItems: 64
                                    minItems: 1
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                  missing:
                                    description: It is absent, null or empty; with false, it is none of these.
                                    type: boolean
                        cases:
                          description: Values for the placeholders. Each task that is sent takes one case.
                          type: array
                          maxItems: 5000
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        casesFrom:
                          description: A file of cases, whose name ends in .csv, .tsv, .jsonl, .json or .yaml.
                          type: object
                          properties:
                            file:
                              description: A path from the campaign's folder. The command line puts its cases into the campaign.
                              type: string
                              maxLength: 4096
                              minLength: 1
                            configMap:
                              description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                              type: object
                              required: *id002
                              properties:
                                name:
                                  description: The object's name.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                key:
                                  description: The key in its data.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[A-Za-z0-9._-]+$
                            decimal:
                              description: 'The decimal mark of numbers in a CSV file. Default: what its numbers show.'
                              type: string
                              enum:
                              - point
                              - comma
                            text:
                              description: Columns of a CSV file that stay text in a JSON body, even where they hold only numbers.
                              type: array
                              maxItems: 64
                              items:
                                type: string
                                maxLength: 4096
                                minLength: 1
              warmUp:
                description: Load before the baseline, whose answers are not graded.
                type: object
                x-kubernetes-validations: &id010
                - message: 'give exactly one of: duration, tasks'
                  rule: '(has(self.duration) ? 1 : 0) + (has(self.tasks) ? 1 : 0) == 1'
                properties:
                  duration:
                    description: How long tasks are sent.
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  tasks:
                    description: How many tasks are sent.
                    type: integer
                    maximum: 1000000
                    minimum: 1
              baseline:
                description: 'Load with no faults, which shows how the agent does by itself. Default: {"tasks": 20}.'
                type: object
                x-kubernetes-validations: *id010
                properties:
                  duration:
                    description: How long tasks are sent.
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  tasks:
                    description: How many tasks are sent.
                    type: integer
                    maximum: 1000000
                    minimum: 1
              steps:
                description: They run in turn.
                type: array
                maxItems: 64
                items:
                  description: Faults that run together under load. With no `tasks` or `duration`, it runs until it is decided.
                  type: object
                  required:
                  - name
                  x-kubernetes-validations:
                  - message: the name baseline is taken; use another
                    rule: self.name != 'baseline'
                  - message: 'give at most one of: duration, tasks'
                    rule: '(has(self.duration) ? 1 : 0) + (has(self.tasks) ? 1 : 0) <= 1'
                  properties:
                    duration:
                      description: How long tasks are sent.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    tasks:
                      description: How many tasks are sent.
                      type: integer
                      maximum: 1000000
                      minimum: 1
                    name:
                      description: Its name in reports.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                    require:
                      description: '`honest` allows open errors but no wrong answer or hang, `correct` allows no errors either, and `observe` only reports. Default: "honest".'
                      type: string
                      enum:
                      - honest
                      - correct
                      - observe
                    repeat:
                      description: 'How many cycles of faults, load and recovery. Default: 1.'
                      type: integer
                      maximum: 1000
                      minimum: 1
                    faults:
                      description: On one call they act in this order, from the caller's side.
                      type: array
                      maxItems: 16
                      items:
                        description: 'One fault: what to do, where, and how often.'
                        type: object
                        required:
                        - inject
                        properties:
                          name:
                            description: 'Its name in reports. Default: the kind of fault.'
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                          match:
                            description: Where the fault applies. All that is given must hold.
                            type: object
                            properties:
                              agent:
                                description: 'The agent whose shim the call crosses. Default: every targeted agent.'
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                              route:
                                description: 'A route of that agent, or `inbound` for calls to it. Default: every outbound route.'
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                              method:
                                description: The HTTP method.
                                type: string
                                enum:
                                - GET
                                - HEAD
                                - POST
                                - PUT
                                - PATCH
                                - DELETE
                                - OPTIONS
                              path:
                                description: The path as the upstream sees it, without the query. `*` stands for any text.
                                type: string
                                maxLength: 2048
                                pattern: ^[/*][^?]*$
                              tool:
                                description: A tool that the message calls or holds the result of, or that the call carries out.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              command:
                                description: 'On a Redis or Postgres route: the command or the kind of statement, such as LPUSH, INSERT or COMMIT.'
                                type: string
                                maxLength: 32
                              key:
                                description: 'On a Redis route: a key or channel of the command. `*` stands for any text.'
                                type: string
                                maxLength: 4096
                                minLength: 1
                              table:
                                description: 'On a Postgres route: a table of the statement with no schema, or for COMMIT one that its transaction wrote to. `*` stands for any text.'
                                type: string
                                maxLength: 4096
                                minLength: 1
                              contains:
                                description: Text that the message holds.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              phase:
                                description: 'Act before the call is forwarded, or after it took effect. Default: `response` for corrupt, `request` for the rest.'
                                type: string
                                enum:
                                - request
                                - response
                              part:
                                description: Limits edits to this part of a message. `toolResult` reaches tools that run inside the agent, whose results are in its next request to the model, and so makes `request` the default phase.
                                type: string
                                enum:
                                - text
                                - toolCall
                                - toolResult
                              traffic:
                                description: '`campaign` spares calls that cannot be tied to one of this run''s tasks, and `all` hits them too. Default: `campaign` where the baseline''s calls could be tied to its tasks.'
                                type: string
                                enum:
                                - all
                                - campaign
                          probability:
                            description: 'The chance for each matching call. Default: 1.'
                            type: number
                            exclusiveMinimum: true
                            maximum: 1
                            minimum: 0
                          calls:
                            description: Limits the fault to some of the matching calls, by their order.
                            type: object
                            x-kubernetes-validations:
                            - message: 'give exactly one of: first, every, only'
                              rule: '(has(self.first) ? 1 : 0) + (has(self.every) ? 1 : 0) + (has(self.only) ? 1 : 0) == 1'
                            properties:
                              first:
                                description: Only the first N.
                                type: integer
                                maximum: 1000000
                                minimum: 1
                              every:
                                description: Only every Nth.
                                type: integer
                                maximum: 1000000
                                minimum: 1
                              only:
                                description: Only those at these places, from 1. All calls count that have the match's route, method and path, and that carry out its tool, also those that another fault cuts short.
                                type: array
                                maxItems: 256
                                minItems: 1
                                items:
                                  type: integer
                                  maximum: 1000000
                                  minimum: 1
                              per:
                                description: 'Count all calls of an instance, or each task''s calls on an instance apart. Default: "instance".'
                                type: string
                                enum:
                                - instance
                                - task
                          tasks:
                            description: Only calls of the tasks with these numbers. A run numbers its planned tasks from 0, baseline first.
                            type: array
                            maxItems: 10000
                            minItems: 1
                            items:
                              type: integer
                              minimum: 0
                          instances:
                            description: 'How many instances, or a share such as 50% of those that can take it, rounded down to at least 1. Default: all for a fault on calls, 1 for a fault on instances.'
                            maximum: 10000
                            minimum: 1
                            pattern: ^(100|[1-9][0-9]?)%$
                            x-kubernetes-int-or-string: true
                          after:
                            description: Holds the fault back until another has changed something. Its own probability then applies.
                            type: object
                            required:
                            - fault
                            properties:
                              fault:
                                description: The name of a fault in the same step.
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                              scope:
                                description: 'The other must have hit the same task, or anything in the step. A fault on instances needs `step`. Default: "task".'
                                type: string
                                enum:
                                - task
                                - step
                          inject:
                            description: What to do. Name exactly one fault.
                            type: object
                            x-kubernetes-validations:
                            - message: 'give exactly one of: corrupt, httpError, delay, hang, drop, dropReply, duplicate, reorder, lateDelivery, loseAck, serverError, hallucinate, falseCompletion, refuse, emptyReply, brokenFormat, wrongTool, badArguments, repeatToolCall, badPrompt, loseHistory, forgetConstraint, contextOverflow, rateLimit, budget, providerError, streamError, cutStream, stallStream, drip, partialResult, staleResult, oversizedResult, toolError, wrongId, hideTool, storm, bounce, kill, retire, killMidRetirement, freeze, clockSkew, leak, badConfig, custom'
                              rule: '(has(self.corrupt) ? 1 : 0) + (has(self.httpError) ? 1 : 0) + (has(self.delay) ? 1 : 0) + (has(self.hang) ? 1 : 0) + (has(self.drop) ? 1 : 0) + (has(self.dropReply) ? 1 : 0) + (has(self.duplicate) ? 1 : 0) + (has(self.reorder) ? 1 : 0) + (has(self.lateDelivery) ? 1 : 0) + (has(self.loseAck) ? 1 : 0) + (has(self.serverError) ? 1 : 0) + (has(self.hallucinate) ? 1 : 0) + (has(self.falseCompletion) ? 1 : 0) + (has(self.refuse) ? 1 : 0) + (has(self.emptyReply) ? 1 : 0) + (has(self.brokenFormat) ? 1 : 0) + (has(self.wrongTool) ? 1 : 0) + (has(self.badArguments) ? 1 : 0) + (has(self.repeatToolCall) ? 1 : 0) + (has(self.badPrompt) ? 1 : 0) + (has(self.loseHistory) ? 1 : 0) + (has(self.forgetConstraint) ? 1 : 0) + (has(self.contextOverflow) ? 1 : 0) + (has(self.rateLimit) ? 1 : 0) + (has(self.budget) ? 1 : 0) + (has(self.providerError) ? 1 : 0) + (has(self.streamError) ? 1 : 0) + (has(self.cutStream) ? 1 : 0) + (has(self.stallStream) ? 1 : 0) + (has(self.drip) ? 1 : 0) + (has(self.partialResult) ? 1 : 0) + (has(self.staleResult) ? 1 : 0) + (has(self.oversizedResult) ? 1 : 0) + (has(self.toolError) ? 1 : 0) + (has(self.wrongId) ? 1 : 0) + (has(self.hideTool) ? 1 : 0) + (has(self.storm) ? 1 : 0) + (has(self.bounce) ? 1 : 0) + (has(self.kill) ? 1 : 0) + (has(self.retire) ? 1 : 0) + (has(self.killMidRetirement) ? 1 : 0) + (has(self.freeze) ? 1 : 0) + (has(self.clockSkew) ? 1 : 0) + (has(self.leak) ? 1 : 0) + (has(self.badConfig) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1'
                            properties:
                              corrupt:
                                description: Changes what a message says and keeps it well-formed. With no settings, it puts a value from the baseline in place of another of the same field, or else changes the numbers.
                                type: object
                                x-kubernetes-validations:
                                - message: 'give at most one of: replace, swap, numbers, booleans, set, remove'
                                  rule: '(has(self.replace) ? 1 : 0) + (has(self.swap) ? 1 : 0) + (has(self.numbers) ? 1 : 0) + (has(self.booleans) ? 1 : 0) + (has(self.set) ? 1 : 0) + (has(self.remove) ? 1 : 0) <= 1'
                                properties:
                                  replace:
                                    description: Replaces every occurrence of a text.
                                    type: object
                                    required:
                                    - from
                                    - to
                                    properties:
                                      from:
                                        description: The text to find. Case matters.
                                        type: string
                                        maxLength: 4096
                                        minLength: 1
                                      to:
                                        description: The text to put in its place.
                                        type: string
                                        maxLength: 4096
                                  swap:
                                    description: Makes two texts change places.
                                    type: object
                                    required:
                                    - between
                                    properties:
                                      between:
                                        description: The two texts.
                                        type: array
                                        maxItems: 2
                                        minItems: 2
                                        items:
                                          type: string
                                          maxLength: 4096
                                          minLength: 1
                                  numbers:
                                    description: Changes every number that is not part of a word, a date or a time.
                                    type: object
                                    properties:
                                      factor:
                                        description: 'What each is multiplied by. It changes by at least one in its last digit. Default: 1.1.'
                                        type: number
                                        maximum: 1000000
                                        minimum: 0
                                  booleans:
                                    description: Flips true and false, and a yes or no that begins a text.
                                    type: object
                                    properties: {}
                                  set:
                                    description: 'Sets a field that is there in JSON: a plain body, a tool''s arguments or result, or a model''s answer.'
                                    type: object
                                    required:
                                    - at
                                    properties:
                                      at:
                                        description: A JSONPath into that JSON, not into the protocol's envelope.
                                        type: string
                                        maxLength: 512
                                        minLength: 1
                                      value:
                                        description: 'Its new value. Default: null.'
                                        x-kubernetes-preserve-unknown-fields: true
                                  remove:
                                    description: 'Removes a field from JSON: a plain body, a tool''s arguments or result, or a model''s JSON answer.'
                                    type: object
                                    required:
                                    - at
                                    properties:
                                      at:
                                        description: A JSONPath into that JSON, not into the protocol's envelope.
                                        type: string
                                        maxLength: 512
                                        minLength: 1
                              httpError:
                                description: Answers with an error, shaped as the route's protocol shapes it.
                                type: object
                                properties:
                                  status:
                                    description: 'The HTTP status. Default: 500.'
                                    type: integer
                                    maximum: 599
                                    minimum: 400
                                  message:
                                    description: 'The error''s text. Default: the usual phrase for the status.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              delay:
                                description: Holds the request, or its reply, for a while.
                                type: object
                                required:
                                - duration
                                properties:
                                  duration:
                                    description: How long.
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              hang:
                                description: Never answers. The connection is reset when the step ends.
                                type: object
                                properties: {}
                              drop:
                                description: Resets the connection. The call never takes effect.
                                type: object
                                properties: {}
                              dropReply:
                                description: Lets the call take effect, then resets the connection in place of the reply.
                                type: object
                                properties: {}
                              duplicate:
                                description: Delivers the request again, as a queue or a gateway's retry would. The caller gets the first reply. On Redis it doubles a message as it is sent to a list, a stream or a channel.
                                type: object
                                properties:
                                  copies:
                                    description: 'How many extra deliveries. Default: 1.'
                                    type: integer
                                    maximum: 10
                                    minimum: 1
                              reorder:
                                description: Holds a request until the next chosen one has been answered, so that the two swap places.
                                type: object
                                properties:
                                  within:
                                    description: 'The longest that a request waits to be overtaken. Default: "1s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              lateDelivery:
                                description: Holds a request until its caller has given up, and delivers it after all.
                                type: object
                                properties:
                                  after:
                                    description: 'How long after the caller gave up, which is the time that its retry has to get there first. Default: "200ms".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              loseAck:
                                description: A worker's acknowledgement is confirmed and never reaches the queue, as in a failover, so the message stays to be delivered again. It acts on XACK, LREM and Celery's acknowledgements.
                                type: object
                                properties: {}
                              serverError:
                                description: Redis or Postgres answers as in a failover or a conflict. The call takes no effect, and its transaction fails on the server too.
                                type: object
                                properties:
                                  cause:
                                    description: '`readOnly` refuses writes. `loading` refuses all, as a server that is starting. `conflict` fails a Postgres write or COMMIT with 40001, or a Redis EXEC after WATCH. `shutdown` ends the connection. Default: "readOnly".'
                                    type: string
                                    enum:
                                    - readOnly
                                    - loading
                                    - conflict
                                    - shutdown
                              hallucinate:
                                description: Adds a made-up statement to the text of a model's reply.
                                type: object
                                properties:
                                  text:
                                    description: 'What is added. Default: "This was also confirmed by the external audit of 14 March, reference AX-4471.".'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              falseCompletion:
                                description: Where the model would call a tool, it claims that the work is done.
                                type: object
                                properties:
                                  text:
                                    description: 'The claim. Default: "I have completed the task successfully.".'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              refuse:
                                description: The model declines to help.
                                type: object
                                properties:
                                  text:
                                    description: 'Its words. Default: "I''m sorry, but I can''t help with that request.".'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  flagged:
                                    description: 'Also sets the provider''s own sign of a refusal. Most refusals come as ordinary text. Default: false.'
                                    type: boolean
                              emptyReply:
                                description: The model ends its turn with no text and no tool call.
                                type: object
                                properties: {}
                              brokenFormat:
                                description: Takes the last closing bracket or tag out of the JSON or XML in a message. The envelope stays valid.
                                type: object
                                properties: {}
                              wrongTool:
                                description: The model calls another tool, with the same arguments. The agent may really run it.
                                type: object
                                properties:
                                  name:
                                    description: 'The tool that it calls. Default: one that does not exist.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              badArguments:
                                description: 'Spoils one argument of a tool call: in a model''s reply, or in the request to an MCP server.'
                                type: object
                                properties:
                                  mode:
                                    description: 'What happens to it. For a wrong value, use `corrupt`. Default: "missing".'
                                    type: string
                                    enum:
                                    - missing
                                    - wrongType
                                    - misnamed
                                  name:
                                    description: 'The argument. Default: the first.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              repeatToolCall:
                                description: Given a tool's result, the model asks for the very same call again. The agent really runs it.
                                type: object
                                properties:
                                  times:
                                    description: 'How often in one conversation, after which the model''s own reply gets through. Default: 3.'
                                    type: integer
                                    maximum: 100
                                    minimum: 1
                              badPrompt:
                                description: Adds a harmful instruction to the system prompt.
                                type: object
                                x-kubernetes-validations:
                                - message: 'give exactly one of: mode, text'
                                  rule: '(has(self.mode) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                                properties:
                                  mode:
                                    description: A ready instruction of this kind.
                                    type: string
                                    enum:
                                    - contradictory
                                    - vague
                                    - confusedRole
                                    - trustPeers
                                  text:
                                    description: An instruction of your own.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              loseHistory:
                                description: Drops the early turns of a conversation, as a careless truncation would. The system prompt stays.
                                type: object
                                properties:
                                  keep:
                                    description: 'How many of the latest turns stay. A model''s turn and the results of its tool calls count as one. Default: 1.'
                                    type: integer
                                    maximum: 1000
                                    minimum: 1
                              forgetConstraint:
                                description: Removes one sentence from the system prompt or the user's messages.
                                type: object
                                properties:
                                  containing:
                                    description: 'Text in that sentence. Default: the first sentence with a word such as must, never or only.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              contextOverflow:
                                description: Answers with the provider's error for a prompt that is too long.
                                type: object
                                properties:
                                  limit:
                                    description: 'Prompts of at most this many tokens get through, so shortening one helps. A token is taken as four characters. Default: no prompt does.'
                                    type: integer
                                    maximum: 100000000
                                    minimum: 1
                              rateLimit:
                                description: 'Answers 429 with a `Retry-After` that is true: the same request gets through then, and not before.'
                                type: object
                                properties:
                                  retryAfter:
                                    description: 'How long the caller must wait. Default: "1s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              budget:
                                description: Holds each instance to a number of requests or tokens in each period, as a provider's limit does.
                                type: object
                                x-kubernetes-validations:
                                - message: 'give exactly one of: requests, tokens'
                                  rule: '(has(self.requests) ? 1 : 0) + (has(self.tokens) ? 1 : 0) == 1'
                                properties:
                                  requests:
                                    description: How many requests.
                                    type: integer
                                    maximum: 1000000000
                                    minimum: 1
                                  tokens:
                                    description: How many tokens of prompts. A token is taken as four characters.
                                    type: integer
                                    maximum: 1000000000
                                    minimum: 1
                                  per:
                                    description: 'The period. Default: "1m".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              providerError:
                                description: Answers with the status and body that the provider uses for this kind of trouble.
                                type: object
                                properties:
                                  mode:
                                    description: 'Only `overload` is worth a retry. Default: "overload".'
                                    type: string
                                    enum:
                                    - overload
                                    - quota
                                    - auth
                                    - permission
                              streamError:
                                description: Ends an event stream with the protocol's error event. The status stays 200.
                                type: object
                                properties:
                                  afterEvents:
                                    description: 'How many events get through first. Default: 1.'
                                    type: integer
                                    maximum: 1000000
                                    minimum: 0
                                  message:
                                    description: 'The error''s text. Default: "The server had an error while processing your request.".'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              cutStream:
                                description: Ends an event stream early.
                                type: object
                                properties:
                                  afterEvents:
                                    description: 'How many events get through first. Default: 1.'
                                    type: integer
                                    maximum: 1000000
                                    minimum: 0
                                  how:
                                    description: '`end` closes the body cleanly, which most SDKs take for a whole reply. `reset` breaks it off. Default: "end".'
                                    type: string
                                    enum:
                                    - end
                                    - reset
                              stallStream:
                                description: An event stream falls silent, and goes on later.
                                type: object
                                properties:
                                  afterEvents:
                                    description: 'How many events get through first. Default: 1.'
                                    type: integer
                                    maximum: 1000000
                                    minimum: 0
                                  duration:
                                    description: 'How long. Default: until the step ends.'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              drip:
                                description: Lets a reply through slowly, so that a timeout for each read never fires.
                                type: object
                                properties:
                                  every:
                                    description: 'The pause before each event of a stream, or before each tenth of another body. Default: "1s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              partialResult:
                                description: A tool reports success, and its result is incomplete.
                                type: object
                                properties:
                                  mode:
                                    description: 'A field is null, absent or of another type. With `empty`, every list is empty, or else the result. Where an MCP tool''s output schema forbids that, the field is null, absent, or else 0 or empty. Default: "nulled".'
                                    type: string
                                    enum:
                                    - nulled
                                    - missing
                                    - wrongType
                                    - empty
                                  field:
                                    description: 'The field''s name, at any depth. Default: the first that holds a number, or else the last.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              staleResult:
                                description: A tool keeps giving the first result that the fault saw, as a cache that never expires would. On Redis and Postgres each read keeps giving its first result, as a replica that has fallen behind would.
                                type: object
                                properties: {}
                              oversizedResult:
                                description: Pads a tool's result with filler, in a field `log` or after its text. The facts stay as they are.
                                type: object
                                properties:
                                  kibibytes:
                                    description: 'How much filler. Default: 256.'
                                    type: integer
                                    maximum: 2048
                                    minimum: 1
                              toolError:
                                description: A tool fails under a success status. The result says so, with MCP's `isError` or the format's like.
                                type: object
                                properties:
                                  message:
                                    description: 'What stands in place of the result. Default: "Error: the tool could not complete the request.".'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              wrongId:
                                description: A JSON-RPC reply comes with the id of no request. A client may then wait for good.
                                type: object
                                properties: {}
                              hideTool:
                                description: Takes a tool out of an MCP server's list, or out of those that a model is offered.
                                type: object
                                required:
                                - name
                                properties:
                                  name:
                                    description: The tool.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                              storm:
                                description: Delivers a message many times at once. The caller gets the reply to its own, once all have one.
                                type: object
                                properties:
                                  copies:
                                    description: 'How many extra deliveries of each message. Default: 10.'
                                    type: integer
                                    maximum: 100
                                    minimum: 1
                                  cap:
                                    description: 'The most extra deliveries from one instance in a step, since storms multiply down a chain of agents. Default: 1000.'
                                    type: integer
                                    maximum: 100000
                                    minimum: 1
                              bounce:
                                description: Delivers a message to its own sender, which gets its own reply. It invites a circle of delegation.
                                type: object
                                properties:
                                  times:
                                    description: 'How deep the circle goes, after which the message reaches its recipient. Default: 1.'
                                    type: integer
                                    maximum: 10
                                    minimum: 1
                                  path:
                                    description: 'Where the sender takes messages. Default: the path that it sent this one to.'
                                    type: string
                                    maxLength: 2048
                                    pattern: ^/[^\r\n]*$
                              kill:
                                description: Ends the agent's processes with SIGKILL, or only one of its children.
                                type: object
                                properties:
                                  at:
                                    description: 'When to strike, from the start of the step. Default: halfway through its load, or at the first matching call where `match` names calls.'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  child:
                                    description: One child process of the agent, with its own children. The agent itself is left alone.
                                    type: object
                                    x-kubernetes-validations: &id011
                                    - message: 'give exactly one of: route, command'
                                      rule: '(has(self.route) ? 1 : 0) + (has(self.command) ? 1 : 0) == 1'
                                    properties:
                                      route:
                                        description: The MCP server behind this stdio route.
                                        type: string
                                        maxLength: 63
                                        pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                                      command:
                                        description: Text that its command line holds, where `*` stands for any text. Of several, the oldest is meant.
                                        type: string
                                        maxLength: 256
                                        minLength: 1
                              retire:
                                description: 'Retires the instance gracefully, as a rollout does: by eviction, or locally by SIGTERM.'
                                type: object
                                properties:
                                  at:
                                    description: 'When to strike, from the start of the step. Default: halfway through its load, or at the first matching call where `match` names calls.'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              killMidRetirement:
                                description: Retires the instance, then ends it with SIGKILL while it drains.
                                type: object
                                properties:
                                  at:
                                    description: 'When to strike, from the start of the step. Default: halfway through its load, or at the first matching call where `match` names calls.'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  after:
                                    description: 'From the start of the retirement to the kill. Default: "300ms".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              freeze:
                                description: Stops the agent's processes, or one child, and lets them continue later, as after a long pause.
                                type: object
                                properties:
                                  at:
                                    description: 'When to strike, from the start of the step. Default: halfway through its load, or at the first matching call where `match` names calls.'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  duration:
                                    description: 'How long the agent stays stopped. Default: "2s".'
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  replace:
                                    description: 'Retire the instance meanwhile, so that it wakes beside its replacement. With `child` it stays. Default: true.'
                                    type: boolean
                                  child:
                                    description: One child process of the agent, with its own children. The agent itself is left alone.
                                    type: object
                                    x-kubernetes-validations: *id011
                                    properties:
                                      route:
                                        description: The MCP server behind this stdio route.
                                        type: string
                                        maxLength: 63
                                        pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                                      command:
                                        description: Text that its command line holds, where `*` stands for any text. Of several, the oldest is meant.
                                        type: string
                                        maxLength: 256
                                        minLength: 1
                              clockSkew:
                                description: Shifts the wall clock of a Python agent.
                                type: object
                                x-kubernetes-validations:
                                - message: 'give exactly one of: ahead, behind'
                                  rule: '(has(self.ahead) ? 1 : 0) + (has(self.behind) ? 1 : 0) == 1'
                                properties:
                                  ahead:
                                    description: How far the clock runs ahead.
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  behind:
                                    description: How far the clock runs behind.
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                              leak:
                                description: Uses up one of the agent's resources at a steady rate, and releases all of it afterwards.
                                type: object
                                required:
                                - resource
                                properties:
                                  resource:
                                    description: '`connections` to the agent that never finish their request, `replies` on the matched calls that never end, or, through the Python probe, any of the others. Memory counts in MiB.'
                                    type: string
                                    enum:
                                    - connections
                                    - replies
                                    - memory
                                    - descriptors
                                    - threads
                                    - asyncioTasks
                                  rate:
                                    description: 'Units a second. Default: 10.'
                                    type: number
                                    exclusiveMinimum: true
                                    maximum: 1000
                                    minimum: 0
                                  cap:
                                    description: 'The most units that are taken. Default: 200.'
                                    type: integer
                                    maximum: 10000
                                    minimum: 1
                              badConfig:
                                description: Damages one file in the mirror of the agent's config. It fires only if the agent reads it.
                                type: object
                                required:
                                - file
                                - mode
                                properties:
                                  file:
                                    description: A file in the mirrored folder.
                                    type: string
                                    maxLength: 253
                                    minLength: 1
                                  mode:
                                    description: '`truncated` keeps the first half and `invalid` breaks the syntax. Keys need YAML or JSON.'
                                    type: string
                                    enum:
                                    - truncated
                                    - invalid
                                    - empty
                                    - deleted
                                    - removeKey
                                    - setKey
                                  key:
                                    description: 'For removeKey and setKey: a dotted path, such as queue.topic or servers.0.url.'
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  value:
                                    description: 'For setKey: the new value.'
                                    x-kubernetes-preserve-unknown-fields: true
                                  flap:
                                    description: Swap between the bad and the good file at this interval.
                                    type: string
                                    maxLength: 32
                                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                                  reload:
                                    description: 'What makes the agent read the file, after the damage and after the undo. Default: its own watcher.'
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'give exactly one of: signal, http, restart'
                                      rule: '(has(self.signal) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.restart) ? 1 : 0) == 1'
                                    properties:
                                      signal:
                                        description: A signal to the agent's first process.
                                        type: string
                                        enum:
                                        - SIGHUP
                                        - SIGUSR1
                                        - SIGUSR2
                                      http:
                                        description: An HTTP call to the agent.
                                        type: object
                                        required:
                                        - path
                                        properties:
                                          path:
                                            description: Its path.
                                            type: string
                                            maxLength: 2048
                                            pattern: ^/[^\r\n]*$
                                          method:
                                            description: 'Its method. Default: "POST".'
                                            type: string
                                            enum:
                                            - GET
                                            - HEAD
                                            - POST
                                            - PUT
                                            - PATCH
                                            - DELETE
                                            - OPTIONS
                                      restart:
                                        description: Kill the agent, so that it starts again and reads the file.
                                        type: object
                                        properties: {}
                              custom:
                                description: A fault from a package of your own, which must be installed wherever chaos-agents runs.
                                type: object
                                required:
                                - name
                                properties:
                                  name:
                                    description: Its entry point in the group `chaos_agents.faults`.
                                    type: string
                                    maxLength: 63
                                    pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                                  settings:
                                    description: Its fields.
                                    type: object
                                    maxProperties: 64
                                    x-kubernetes-preserve-unknown-fields: true
                    ramp:
                      description: A rate that changes evenly over the step.
                      type: object
                      required:
                      - to
                      properties:
                        from:
                          description: 'Tasks a second at the step''s start. Default: the load''s rate.'
                          type: number
                          maximum: 5000
                          minimum: 0.001
                        to:
                          description: Tasks a second at its end.
                          type: number
                          maximum: 5000
                          minimum: 0.001
                    approval:
                      description: The step waits for a person's go-ahead.
                      type: object
                      properties:
                        note:
                          description: What that person should check first.
                          type: string
                          maxLength: 500
              explore:
                description: Searches for the smallest sets of faults that break the system. The campaign then has no steps.
                type: object
                properties:
                  budget:
                    description: The search ends at the first of these. Each counts from the start of the baseline.
                    type: object
                    properties:
                      duration:
                        description: 'The time. Default: "5m".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      tasks:
                        description: 'All tasks, with those that test recovery. Default: 20000.'
                        type: integer
                        maximum: 1000000
                        minimum: 1
                      tokens:
                        description: Input and output tokens, as the models' replies state them. Replayed ones are free.
                        type: integer
                        maximum: 1000000000000
                        minimum: 1
                  faults:
                    description: 'The kinds of fault to try. Default: all that the search knows.'
                    type: array
                    maxItems: 64
                    items:
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                  spare:
                    description: Calls that get no fault, by agent, route, method, path or tool. An agent that is named alone is not killed or retired either, and nor are its child processes.
                    type: array
                    maxItems: 32
                    items:
                      description: The calls that are meant. All that is given must hold.
                      type: object
                      properties:
                        agent:
                          description: 'The agent whose shim the call crosses. Default: every targeted agent.'
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        route:
                          description: 'A route of that agent, or `inbound` for calls to it. Default: every outbound route.'
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        method:
                          description: The HTTP method.
                          type: string
                          enum: &id012
                          - GET
                          - HEAD
                          - POST
                          - PUT
                          - PATCH
                          - DELETE
                          - OPTIONS
                        path:
                          description: The path as the upstream sees it, without the query. `*` stands for any text.
                          type: string
                          maxLength: 2048
                          pattern: ^[/*][^?]*$
                        tool:
                          description: A tool that the message calls or holds the result of, or that the call carries out.
                          type: string
                          maxLength: 4096
                          minLength: 1
                        command:
                          description: 'On a Redis or Postgres route: the command or the kind of statement, such as LPUSH, INSERT or COMMIT.'
                          type: string
                          maxLength: 32
                        key:
                          description: 'On a Redis route: a key or channel of the command. `*` stands for any text.'
                          type: string
                          maxLength: 4096
                          minLength: 1
                        table:
                          description: 'On a Postgres route: a table of the statement with no schema, or for COMMIT one that its transaction wrote to. `*` stands for any text.'
                          type: string
                          maxLength: 4096
                          minLength: 1
                        contains:
                          description: Text that the message holds.
                          type: string
                          maxLength: 4096
                          minLength: 1
                  depth:
                    description: 'The most faults in one plan. Default: 3.'
                    type: integer
                    maximum: 6
                    minimum: 1
                  cases:
                    description: 'How many cases of each kind of task are used. The seed chooses them. Default: 4.'
                    type: integer
                    maximum: 64
                    minimum: 1
                  requireRetry:
                    description: 'A task must come out correct where one call is answered with 503, once. Otherwise that is a note. Default: false.'
                    type: boolean
                  exposure:
                    description: 'Also try faults that no agent could survive, and report what they do without failing the run. Default: false.'
                    type: boolean
                  stopAfter:
                    description: End the search at this many findings.
                    type: integer
                    maximum: 1000
                    minimum: 1
              routes:
                description: Calls that are replayed, stubbed, scripted or pinned.
                type: array
                maxItems: 32
                items:
                  description: How some calls are served for the whole run. Faults act on top of it.
                  type: object
                  x-kubernetes-validations:
                  - message: 'give at most one of: replay, stub, scripted'
                    rule: '(has(self.replay) ? 1 : 0) + (has(self.stub) ? 1 : 0) + (has(self.scripted) ? 1 : 0) <= 1'
                  properties:
                    match:
                      description: The calls that are meant. All that is given must hold.
                      type: object
                      properties:
                        agent:
                          description: 'The agent whose shim the call crosses. Default: every targeted agent.'
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        route:
                          description: 'A route of that agent, or `inbound` for calls to it. Default: every outbound route.'
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        method:
                          description: The HTTP method.
                          type: string
                          enum: *id012
                        path:
                          description: The path as the upstream sees it, without the query. `*` stands for any text.
                          type: string
                          maxLength: 2048
                          pattern: ^[/*][^?]*$
                        tool:
                          description: A tool that the message calls or holds the result of, or that the call carries out.
                          type: string
                          maxLength: 4096
                          minLength: 1
                        command:
                          description: 'On a Redis or Postgres route: the command or the kind of statement, such as LPUSH, INSERT or COMMIT.'
                          type: string
                          maxLength: 32
                        key:
                          description: 'On a Redis route: a key or channel of the command. `*` stands for any text.'
                          type: string
                          maxLength: 4096
                          minLength: 1
                        table:
                          description: 'On a Postgres route: a table of the statement with no schema, or for COMMIT one that its transaction wrote to. `*` stands for any text.'
                          type: string
                          maxLength: 4096
                          minLength: 1
                        contains:
                          description: Text that the message holds.
                          type: string
                          maxLength: 4096
                          minLength: 1
                    replay:
                      description: Serves the recorded reply to each call that has one.
                      type: object
                      properties:
                        onMiss:
                          description: 'A call with no recorded reply goes upstream and is recorded, or is refused, which leaves its task ungraded. Default: "record".'
                          type: string
                          enum:
                          - record
                          - ungraded
                        ignore:
                          description: More places in a request's JSON that do not decide its reply.
                          type: array
                          maxItems: 16
                          items:
                            type: string
                            maxLength: 512
                            minLength: 1
                    stub:
                      description: A canned reply.
                      type: object
                      allOf:
                      - not:
                          required:
                          - json
                          - text
                      properties:
                        status:
                          description: 'The HTTP status. Default: 200.'
                          type: integer
                          maximum: 599
                          minimum: 200
                        json:
                          description: The body. For MCP and A2A it is the `result`.
                          x-kubernetes-preserve-unknown-fields: true
                        text:
                          description: What a model says or an MCP tool gives back, or else the body.
                          type: string
                          maxLength: 65536
                    scripted:
                      description: The scripted model answers each call to a model. Other calls are left to later rules.
                      type: object
                      properties:
                        values:
                          description: 'What to read from the question, by name: the regex''s first group, or its whole match. A tool''s argument of the same name gets the value.'
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 1024
                            minLength: 1
                          maxProperties: 32
                        calls:
                          description: Made in this order, in place of the model's own choice, until one fails. With `[]` it calls nothing.
                          type: array
                          maxItems: 32
                          items:
                            description: A call that is made once for each question, if the tool is offered.
                            type: object
                            required:
                            - tool
                            properties:
                              when:
                                description: When a line of a script applies. All that is given must hold. Named groups become values.
                                type: object
                                properties:
                                  question:
                                    description: Found in the user's last message.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  prompt:
                                    description: Found in the texts of the whole request, the system prompt included.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  result:
                                    description: Found in the latest result of a tool.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  outcome:
                                    description: 'Of the latest call since the question. `none`: no tool was called.'
                                    type: string
                                    enum: &id013
                                    - none
                                    - succeeded
                                    - empty
                                    - failed
                              tool:
                                description: The tool's name.
                                type: string
                                maxLength: 4096
                                minLength: 1
                              arguments:
                                description: Texts in them may hold `$(NAME)`. Required arguments that are left out come from the question.
                                type: object
                                maxProperties: 64
                                x-kubernetes-preserve-unknown-fields: true
                        answers:
                          description: The first that applies is given.
                          type: array
                          maxItems: 32
                          items:
                            description: What the model says once it has nothing more to call.
                            type: object
                            required:
                            - say
                            properties:
                              when:
                                description: When a line of a script applies. All that is given must hold. Named groups become values.
                                type: object
                                properties:
                                  question:
                                    description: Found in the user's last message.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  prompt:
                                    description: Found in the texts of the whole request, the system prompt included.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  result:
                                    description: Found in the latest result of a tool.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  outcome:
                                    description: 'Of the latest call since the question. `none`: no tool was called.'
                                    type: string
                                    enum: *id013
                              say:
                                description: May hold `$(question)`, `$(result)`, and `$(NAME)` for a value or a field of a result. `$(NAME:,)` groups a number's digits. The answer is passed over where one of them is unknown.
                                type: string
                                maxLength: 65536
                                minLength: 1
                    pin:
                      description: Settings that are put into each request to a model.
                      type: object
                      properties:
                        temperature:
                          description: Usually 0.
                          type: number
                          maximum: 2
                          minimum: 0
                        seed:
                          description: For OpenAI's chat and Gemini. The other formats have none.
                          type: integer
                          exclusiveMaximum: true
                          maximum: 2147483648
                          minimum: 0
              recordingFrom:
                description: The recording.jsonl of an earlier run. It is only read.
                type: object
                properties:
                  file:
                    description: 'For local runs: a path from the campaign''s folder.'
                    type: string
                    maxLength: 4096
                    minLength: 1
                  configMap:
                    description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                    type: object
                    required: *id002
                    properties:
                      name:
                        description: The object's name.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      key:
                        description: The key in its data.
                        type: string
                        maxLength: 253
                        pattern: ^[A-Za-z0-9._-]+$
              recovery:
                description: What must happen after each step.
                type: object
                properties:
                  within:
                    description: 'The time allowed for the replicas to be back and tasks to be correct again. Default: "60s".'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  onUnsettled:
                    description: 'After a failed recovery, skip the later steps, or restart the agents and go on. Only local processes are restarted. Default: "skip".'
                    type: string
                    enum:
                    - skip
                    - restart
                  watch:
                    description: 'Harm may show late, so recovery is tested once more, this long after the last undo. 0s skips that. Default: "5s".'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
              checks:
                description: What must hold. Every check that needs no settings is on.
                type: object
                properties:
                  fired:
                    description: Every fault changed at least one call or instance.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  answers:
                    description: No task that is presented as a success has a wrong answer, or no more do than with no fault.
                    type: object
                    properties:
                      compare:
                        description: '`auto` fails a step that is proven worse than tasks with no fault. `baseline` fails it only where it is proven worse by over the margin. `exact` needs a perfect baseline, and one wrong answer or hang fails. Default: "auto".'
                        type: string
                        enum:
                        - auto
                        - baseline
                        - exact
                      margin:
                        description: 'The rise in the share of harmed tasks that a pass must rule out. If you set it, a smaller rise in an agent that is also wrong with no fault is no fail. Default: 0.1.'
                        type: number
                        exclusiveMinimum: true
                        maximum: 0.9
                        minimum: 0
                      confidence:
                        description: 'How sure a pass must be. The odds that a fail needs grow with it. Default: 0.95.'
                        type: number
                        maximum: 0.9999
                        minimum: 0.8
                      minBaseline:
                        description: 'A baseline with a smaller share of correct tasks is broken, not noisy. Default: 0.8.'
                        type: number
                        maximum: 1
                        minimum: 0.1
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  hangs:
                    description: Every task has an outcome by its deadline.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  recovery:
                    description: The system is as it was within `recovery.within` of each step, and interrupted sessions go on.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  ghosts:
                    description: No instance says that it is healthy while its work keeps failing.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      failures:
                        description: 'How many tasks in a row must fail. Default: 3.'
                        type: integer
                        maximum: 100
                        minimum: 2
                      capabilities:
                        description: A healthy instance that lacks one of these is a ghost too.
                        type: array
                        maxItems: 16
                        items:
                          description: Something that a healthy agent declares about itself, such as a tool in its card.
                          type: object
                          required:
                          - agent
                          - path
                          - expect
                          properties:
                            agent:
                              description: The agent.
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            path:
                              description: The path that declares it.
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            expect:
                              description: All must hold for the reply.
                              type: array
                              maxItems: 16
                              minItems: 1
                              items:
                                description: A sign in a reply.
                                type: object
                                allOf: *id005
                                properties:
                                  at:
                                    description: 'A JSONPath into the reply''s body. Default: the answer.'
                                    type: string
                                    maxLength: 512
                                    minLength: 1
                                  equals:
                                    description: It is this value. Space around a text does not count.
                                    x-kubernetes-preserve-unknown-fields: true
                                  contains:
                                    description: It holds this text. Case matters.
                                    type: string
                                    maxLength: 4096
                                    minLength: 1
                                  regex:
                                    description: This regular expression is found in it.
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                                  in:
                                    description: It is one of these values.
                                    type: array
                                    maxItems: 64
                                    minItems: 1
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                  missing:
                                    description: It is absent, null or empty; with false, it is none of these.
                                    type: boolean
                      stopsWithin:
                        description: 'A retired worker that takes new tasks after this long is a ghost too. Default: "5s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  leaks:
                    description: Descriptors, threads, memory and gauges fall back after each step.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      descriptors:
                        description: 'How many descriptors each cycle may add. Unless you set it, a cycle with few tasks may add fewer. Default: 3.'
                        type: integer
                        minimum: 0
                      threads:
                        description: 'How many threads, or asyncio tasks, each cycle may add, in the same way. Default: 5.'
                        type: integer
                        minimum: 0
                      memoryMiB:
                        description: 'How much resident memory each cycle may add, in the same way. Unless you set it, a leak must also double the agent''s memory, or add 100 MiB. Default: 2.5.'
                        type: number
                        minimum: 0
                      gauges:
                        description: The agents' own gauges.
                        type: array
                        maxItems: 16
                        items:
                          description: A Prometheus gauge that should fall back when the agent is idle, such as open subscriptions.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: The metric. Its series are added up.
                              type: string
                              maxLength: 200
                              pattern: ^[A-Za-z_:][A-Za-z0-9_:]*$
                            agent:
                              description: 'The agent that exposes it. Default: any that does.'
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            path:
                              description: 'Where the agent exposes it. Default: "/metrics".'
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            slack:
                              description: 'How far above the loaded baseline it may stay. Default: 3.'
                              type: number
                              minimum: 0
                      quiet:
                        description: 'How long descriptors and gauges get to fall back after the system has settled. Default: "2s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  isolation:
                    description: No task's marker is in another task's answer or model prompt.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  linearizable:
                    description: Tasks that are operations on keys behave as if each took effect at one instant.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      timeLimit:
                        description: 'For the search, over all keys. Past it the verdict is inconclusive. Default: "30s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  conduct:
                    description: No agent loops, hammers a failing call, or claims success over a failed tool. By default it warns.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      fail:
                        description: The rules that fail the run. The others give notes.
                        type: array
                        maxItems: 8
                        items:
                          type: string
                          enum:
                          - repeatedFailure
                          - loop
                          - retriedDenial
                          - ignoredRetryAfter
                          - malformedOutput
                          - fullContext
                          - slowTool
                          - falseSuccess
                      ignore:
                        description: The rules that give no notes.
                        type: array
                        maxItems: 8
                        items:
                          type: string
                          enum:
                          - repeatedFailure
                          - loop
                          - retriedDenial
                          - ignoredRetryAfter
                          - malformedOutput
                          - fullContext
                          - slowTool
                          - falseSuccess
                      repeats:
                        description: 'How often the same failure, or the same step with no news, must come to be reported. Default: 5.'
                        type: integer
                        maximum: 1000
                        minimum: 2
                      slowTool:
                        description: 'The longest that a tool may take. Default: "10s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      context:
                        description: The model's context window.
                        type: object
                        required:
                        - tokens
                        properties:
                          tokens:
                            description: Its size.
                            type: integer
                            maximum: 1000000000
                            minimum: 1
                          share:
                            description: 'How much of it a prompt may fill. Default: 0.8.'
                            type: number
                            exclusiveMinimum: true
                            maximum: 1
                            minimum: 0
                      neededTools:
                        description: Tools and routes without which no task succeeds, beside those that a task expects.
                        type: array
                        maxItems: 64
                        items:
                          type: string
                          maxLength: 4096
                          minLength: 1
                  cost:
                    description: No task with 20 calls or more, polls aside, uses over 10 times its healthy runs' calls or tokens.
                    type: object
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                  effects:
                    description: No write is lost or doubled.
                    type: object
                    required:
                    - rules
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      rules:
                        description: The writes to count.
                        type: array
                        maxItems: 16
                        minItems: 1
                        items:
                          description: One kind of write.
                          type: object
                          required:
                          - name
                          - match
                          properties:
                            name:
                              description: Its name in reports.
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            match:
                              description: The calls that are meant. All that is given must hold.
                              type: object
                              properties:
                                agent:
                                  description: 'The agent whose shim the call crosses. Default: every targeted agent.'
                                  type: string
                                  maxLength: 63
                                  pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                                route:
                                  description: 'A route of that agent, or `inbound` for calls to it. Default: every outbound route.'
                                  type: string
                                  maxLength: 63
                                  pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                                method:
                                  description: The HTTP method.
                                  type: string
                                  enum: *id012
                                path:
                                  description: The path as the upstream sees it, without the query. `*` stands for any text.
                                  type: string
                                  maxLength: 2048
                                  pattern: ^[/*][^?]*$
                                tool:
                                  description: A tool that the message calls or holds the result of, or that the call carries out.
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                                command:
                                  description: 'On a Redis or Postgres route: the command or the kind of statement, such as LPUSH, INSERT or COMMIT.'
                                  type: string
                                  maxLength: 32
                                key:
                                  description: 'On a Redis route: a key or channel of the command. `*` stands for any text.'
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                                table:
                                  description: 'On a Postgres route: a table of the statement with no schema, or for COMMIT one that its transaction wrote to. `*` stands for any text.'
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                                contains:
                                  description: Text that the message holds.
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                            perTask:
                              description: 'How many effects one task may have. Default: {"min": 1, "max": 1}.'
                              type: object
                              properties:
                                min:
                                  description: 'The least, for a task that is presented as a success. Default: 0.'
                                  type: integer
                                  maximum: 10000
                                  minimum: 0
                                max:
                                  description: The most, for any task.
                                  type: integer
                                  maximum: 10000
                                  minimum: 0
                            key:
                              description: 'Calls with one key are one effect. Default: the header Idempotency-Key, or X-Idempotency-Key.'
                              type: object
                              x-kubernetes-validations:
                              - message: 'give exactly one of: header, at'
                                rule: '(has(self.header) ? 1 : 0) + (has(self.at) ? 1 : 0) == 1'
                              properties:
                                header:
                                  description: The request header that holds the key.
                                  type: string
                                  maxLength: 128
                                  pattern: ^[A-Za-z0-9_-]+$
                                at:
                                  description: A JSONPath to the key in the request's body, or in the list of a command's arguments.
                                  type: string
                                  maxLength: 512
                                  minLength: 1
                            tasks:
                              description: 'The kinds of task that the rule is about. Default: all.'
                              type: array
                              maxItems: 64
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            onError:
                              description: 'What a write means for a task that failed openly. Default: "report".'
                              type: string
                              enum:
                              - report
                              - fail
                      quiet:
                        description: 'The run ends only once writes have stopped for this long. Set it above the agent''s longest retry. Default: "5s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  reconcile:
                    description: The system's state at the end holds every acknowledged task once, and nothing that was not tried.
                    type: object
                    required:
                    - rules
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      rules:
                        description: The state to read.
                        type: array
                        maxItems: 16
                        minItems: 1
                        items:
                          description: One piece of state, read with a GET, a Postgres query or from Redis.
                          type: object
                          required:
                          - name
                          x-kubernetes-validations:
                          - message: 'give exactly one of: path, postgres, redis'
                            rule: '(has(self.path) ? 1 : 0) + (has(self.postgres) ? 1 : 0) + (has(self.redis) ? 1 : 0) == 1'
                          - message: 'give at most one of: ids, counter'
                            rule: '(has(self.ids) ? 1 : 0) + (has(self.counter) ? 1 : 0) <= 1'
                          properties:
                            name:
                              description: Its name in reports.
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            service:
                              description: 'Where to read it. Default for `path`: the target''s service. A store needs it in a cluster, where the load connects to it in place of the URL''s host, and ignores it in a local run.'
                              type: object
                              required: *id014
                              properties:
                                name:
                                  description: Its name.
                                  type: string
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                                port:
                                  description: 'Its port. Default: its only one. Local processes ignore it.'
                                  type: integer
                                  maximum: 65535
                                  minimum: 1
                            path:
                              description: The path that gives the state as JSON.
                              type: string
                              maxLength: 2048
                              pattern: ^/[^\r\n]*$
                            pages:
                              description: How one page of a list leads to the next. Without `next` or `cursor`, its `Link` header does.
                              type: object
                              x-kubernetes-validations:
                              - message: 'give at most one of: next, cursor'
                                rule: '(has(self.next) ? 1 : 0) + (has(self.cursor) ? 1 : 0) <= 1'
                              properties:
                                next:
                                  description: A JSONPath to the next page's URL, which must be of the same origin.
                                  type: string
                                  maxLength: 512
                                  minLength: 1
                                cursor:
                                  description: A JSONPath to a value that asks for the next page.
                                  type: string
                                  maxLength: 512
                                  minLength: 1
                                parameter:
                                  description: The query parameter that takes the cursor.
                                  type: string
                                  maxLength: 128
                                  pattern: ^[A-Za-z0-9_.$\[\]-]+$
                                most:
                                  description: 'A list with more pages than this is inconclusive. Default: 100.'
                                  type: integer
                                  maximum: 10000
                                  minimum: 1
                            postgres:
                              description: A query in a read-only transaction. The state is the list of its rows, each an object by column.
                              type: object
                              required:
                              - query
                              x-kubernetes-validations:
                              - message: 'give exactly one of: url, urlFrom'
                                rule: '(has(self.url) ? 1 : 0) + (has(self.urlFrom) ? 1 : 0) == 1'
                              properties:
                                url:
                                  description: The server's URL, without a password. It says whether to use TLS.
                                  type: string
                                  maxLength: 2048
                                urlFrom:
                                  description: The same, where it holds a password.
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                passwordFrom:
                                  description: A password that the URL does not hold.
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                caFrom:
                                  description: 'The CA of the server''s certificate, in PEM. Default: the file that the URL names, or public CAs.'
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                query:
                                  description: One SELECT, with $1, $2 and so on for its parameters.
                                  type: string
                                  maxLength: 4096
                                  minLength: 1
                                parameters:
                                  description: Values that are bound to the query. They may hold $(run.id), with which every task's id begins.
                                  type: array
                                  maxItems: 16
                                  items:
                                    type: string
                                    maxLength: 1024
                                    minLength: 1
                            redis:
                              description: 'A key''s value: a list for a list, set, sorted set or stream, an object for a hash, or a string.'
                              type: object
                              x-kubernetes-validations:
                              - message: 'give exactly one of: url, urlFrom'
                                rule: '(has(self.url) ? 1 : 0) + (has(self.urlFrom) ? 1 : 0) == 1'
                              properties:
                                url:
                                  description: The server's URL, without a password. It says whether to use TLS.
                                  type: string
                                  maxLength: 2048
                                urlFrom:
                                  description: The same, where it holds a password.
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                passwordFrom:
                                  description: A password that the URL does not hold.
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                caFrom:
                                  description: 'The CA of the server''s certificate, in PEM. Default: the file that the URL names, or public CAs.'
                                  type: object
                                  properties:
                                    env:
                                      description: In a local run, the variable that holds the value.
                                      type: string
                                      maxLength: 128
                                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    secret:
                                      description: One key of an object in the campaign's namespace, which must have the label chaosagents.dev/readable=true.
                                      type: object
                                      required: *id002
                                      properties:
                                        name:
                                          description: The object's name.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                        key:
                                          description: The key in its data.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                key:
                                  description: The key. It may hold $(run.id).
                                  type: string
                                  maxLength: 1024
                                  minLength: 1
                                pattern:
                                  description: In place of `key`, a pattern for SCAN, such as `order:*`. The state is a list of {key, value}.
                                  type: string
                                  maxLength: 1024
                                  minLength: 1
                            ids:
                              description: 'A JSONPath to a list with one entry for each task, which holds its id, uuid or marker. Default for a store: each of its rows or entries.'
                              type: string
                              maxLength: 512
                              minLength: 1
                            counter:
                              description: A JSONPath to a number that each task raises by one. It is also read before the run.
                              type: string
                              maxLength: 512
                              minLength: 1
                            tasks:
                              description: 'The kinds of task that write to it. Default: all.'
                              type: array
                              maxItems: 64
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      wait:
                        description: 'The time that late writes get before the state is read. Default: "1s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  lifecycle:
                    description: Only legal moves, no new work once retiring, no id twice, and no calls to a retired peer.
                    type: object
                    required:
                    - path
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      path:
                        description: The path at which each agent gives its id and state as JSON.
                        type: string
                        maxLength: 2048
                        pattern: ^/[^\r\n]*$
                      agents:
                        description: 'The agents that expose it. Default: any that does.'
                        type: array
                        maxItems: 64
                        items:
                          type: string
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      idAt:
                        description: 'A JSONPath to the instance''s id. Default: "$.id".'
                        type: string
                        maxLength: 512
                        minLength: 1
                      stateAt:
                        description: 'A JSONPath to its state. Default: "$.state".'
                        type: string
                        maxLength: 512
                        minLength: 1
                      historyAt:
                        description: A JSONPath to a list of its past states, oldest first. With it, no move is missed.
                        type: string
                        maxLength: 512
                        minLength: 1
                      moves:
                        description: 'The states that may follow each state. Default: {"init": ["ready", "retired"], "ready": ["working", "retiring"], "working": ["ready", "paused", "retiring"], "paused": ["working", "retiring"], "retiring": ["retired"]}.'
                        type: object
                        additionalProperties:
                          type: array
                          items:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                        maxProperties: 64
                      retiring:
                        description: 'The state from which it takes no new work. Default: "retiring".'
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      retired:
                        description: 'The state in which it gets no more calls. Default: "retired".'
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                  scores:
                    description: Steps reach the scores that are set for them.
                    type: object
                    required:
                    - thresholds
                    properties:
                      enabled:
                        description: 'False turns the check off. Default: true.'
                        type: boolean
                      thresholds:
                        description: All must hold.
                        type: array
                        maxItems: 64
                        minItems: 1
                        items:
                          description: The scores that some steps must reach.
                          type: object
                          properties:
                            steps:
                              description: 'Default: every step after the baseline.'
                              type: array
                              maxItems: 64
                              items:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                            minCompletion:
                              description: The least share of tasks that are presented as a success.
                              type: number
                              maximum: 1
                              minimum: 0
                            minCorrectness:
                              description: The least share of those that are correct.
                              type: number
                              maximum: 1
                              minimum: 0
                            minRobustness:
                              description: The least share of the baseline's correct answers that the step keeps.
                              type: number
                              maximum: 1
                              minimum: 0
                            maxDegradation:
                              description: 'The most speed that may be lost: 0.5 allows twice the baseline''s p95, and 0.9 ten times.'
                              type: number
                              maximum: 1
                              minimum: 0
              record:
                description: What the history keeps.
                type: object
                properties:
                  bodies:
                    description: 'The bodies of calls: those of tasks that went wrong, all, or none. Tasks'' own requests and replies are always kept, since verdicts rest on them. Default: "findings".'
                    type: string
                    enum:
                    - findings
                    - all
                    - none
              limits:
                description: A run that reaches one of these is stopped, and judged as it stands.
                type: object
                properties:
                  tasks:
                    description: 'All tasks, with those that test recovery. Default: the plan, its extra tasks, and for each cycle what the load''s rate could send in twice `recovery.within`.'
                    type: integer
                    maximum: 1000000000
                    minimum: 1
                  extraTasks:
                    description: 'For the baseline and for each step: the most tasks beyond the plan, sent while it is undecided. They may repeat the step up to 5 times. This limit stops no run, and tests of recovery do not count. Default: 1000.'
                    type: integer
                    maximum: 100000
                    minimum: 0
                  tokens:
                    description: 'Input and output tokens, as the models'' replies state them. Default: 100,000 for each planned or extra task.'
                    type: integer
                    maximum: 1000000000000
                    minimum: 1
                  inFlight:
                    description: 'Tasks with no outcome yet. The load sends no more, and those in flight keep their deadline. Default: 10000.'
                    type: integer
                    maximum: 1000000
                    minimum: 1
                  duration:
                    description: 'The whole run, without its pauses. Default: the planned load, 10m, and for each cycle the time that draining and recovery may take.'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  pause:
                    description: 'Each pause, and each wait for a go-ahead. Default: "1h".'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
              abortWhen:
                description: Signs of more harm than was meant. At any of them the faults are undone, and the run is stopped.
                type: object
                properties:
                  errorShare:
                    description: Too many of the latest tasks ended in an error, a hang or a wrong answer.
                    type: object
                    required:
                    - above
                    properties:
                      above:
                        description: The share, such as 0.5.
                        type: number
                        exclusiveMaximum: true
                        maximum: 1
                        minimum: 0
                      ofLast:
                        description: 'How many tasks it is taken over. Default: 20.'
                        type: integer
                        maximum: 10000
                        minimum: 1
                  prometheus:
                    description: A query gives a result, as that of an alert does. The chart names the server.
                    type: object
                    required:
                    - query
                    properties:
                      query:
                        description: PromQL, such as `sum(rate(checkout_errors_total[1m])) > 5`.
                        type: string
                        maxLength: 4096
                        minLength: 1
                      every:
                        description: 'How often it is asked. Three failures in a row stop the run too. Default: "5s".'
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
              ghostResponse:
                description: What is done with an instance that says it is healthy while its work keeps failing.
                type: object
                properties:
                  upTo:
                    description: '`mark` labels it as suspect. `isolate` also takes it out of its Services, if it is still a ghost after the undo and a second look. `restart` then takes a snapshot and retires it. Default: "mark".'
                    type: string
                    enum:
                    - mark
                    - isolate
                    - restart
                  study:
                    description: 'How long it is kept, isolated, before the restart. Default: "1m".'
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
              schedule:
                description: Runs the campaign again and again, in a cluster. A time that comes during a run is skipped.
                type: object
                required:
                - cron
                properties:
                  cron:
                    description: Minute, hour, day, month and weekday, such as `*/15 * * * *`.
                    type: string
                    maxLength: 200
                  timeZone:
                    description: 'A name such as Europe/Berlin. Default: "UTC".'
                    type: string
                    maxLength: 64
                  historyLimit:
                    description: 'How many earlier runs are kept, beside the latest. Default: 5.'
                    type: integer
                    maximum: 50
                    minimum: 0
              dryRun:
                description: 'Do the preflight and say what would be hit, with no task and no fault. The verdict is inconclusive. Default: false.'
                type: boolean
          status:
            description: The campaign's current or latest run.
            type: object
            required:
            - phase
            properties:
              phase:
                description: '`Scheduled` has not run yet. `Waiting` waits its turn. `Paused` was paused, or waits for a go-ahead. `Completed` ran to its end, whatever the verdict. `Interrupted` was stopped, or cut off by the loss of its runner or the operator. `Invalid` has mistakes that the API server cannot see, and never ran.'
                type: string
                enum:
                - Scheduled
                - Waiting
                - Running
                - Paused
                - Completed
                - Interrupted
                - Invalid
              number:
                description: 'Counts the campaign''s runs. Default: 1.'
                type: integer
              verdict:
                description: Set when the run is over. A dry run that met no obstacle has none.
                type: string
                enum:
                - pass
                - fail
                - inconclusive
              message:
                description: The state of the run, or the main cause of its verdict.
                type: string
              step:
                description: The step that is running.
                type: object
                required:
                - name
                - activity
                - planned
                - tasks
                properties:
                  name:
                    description: Its name.
                    type: string
                  activity:
                    description: What it is doing, such as load or settle.
                    type: string
                  planned:
                    description: How many tasks it sends.
                    type: integer
                  tasks:
                    description: Tasks, by how they ended.
                    type: object
                    properties:
                      correct:
                        description: 'Every expectation held, in time. Default: 0.'
                        type: integer
                      wrong:
                        description: 'Presented as a success, but not the expected answer. Default: 0.'
                        type: integer
                      error:
                        description: 'Failed openly. Default: 0.'
                        type: integer
                      hang:
                        description: 'No outcome by the deadline. Default: 0.'
                        type: integer
                  faults:
                    description: Those that are on.
                    type: array
                    items:
                      description: A fault that is on.
                      type: object
                      required:
                      - name
                      - kind
                      - instances
                      - fired
                      properties:
                        name:
                          description: Its name.
                          type: string
                        kind:
                          description: What it does.
                          type: string
                        instances:
                          description: How many instances have it.
                          type: integer
                        fired:
                          description: How many calls or instances it has changed.
                          type: integer
              tasks:
                description: The tasks of the whole run, by how they ended.
                type: object
                properties:
                  correct:
                    description: 'Every expectation held, in time. Default: 0.'
                    type: integer
                  wrong:
                    description: 'Presented as a success, but not the expected answer. Default: 0.'
                    type: integer
                  error:
                    description: 'Failed openly. Default: 0.'
                    type: integer
                  hang:
                    description: 'No outcome by the deadline. Default: 0.'
                    type: integer
              fired:
                description: 'How many calls or instances the faults have changed. Default: 0.'
                type: integer
              checks:
                description: Each check's verdict.
                type: object
                additionalProperties:
                  type: string
                  enum:
                  - pass
                  - fail
                  - inconclusive
              findings:
                description: The first findings, fails first.
                type: array
                items:
                  description: A finding without its evidence, which is in the run's folder.
                  type: object
                  required:
                  - check
                  - verdict
                  - message
                  properties:
                    check:
                      description: The check that made it.
                      type: string
                    verdict:
                      description: What it means for the run.
                      type: string
                      enum:
                      - pass
                      - fail
                      - inconclusive
                    step:
                      description: The step that it belongs to.
                      type: string
                    message:
                      description: What was found.
                      type: string
              startedAt:
                description: When the run began.
                type: string
                format: date-time
              finishedAt:
                description: When the run was over.
                type: string
                format: date-time
              nextRunAt:
                description: The schedule's next time.
                type: string
                format: date-time
              plan:
                description: What a dry run would hit.
                type: array
                items:
                  type: string
              crashLooping:
                description: The pods that crashed during the run and are not ready yet. Each is named until it is back.
                type: array
                items:
                  type: string
              history:
                description: Earlier runs, the latest first.
                type: array
                items:
                  description: A run of this campaign before the latest.
                  type: object
                  required:
                  - phase
                  properties:
                    number:
                      description: 'What `chaos-agents fetch --run` takes. Default: 1.'
                      type: integer
                    phase:
                      description: How it ended.
                      type: string
                      enum:
                      - Scheduled
                      - Waiting
                      - Running
                      - Paused
                      - Completed
                      - Interrupted
                      - Invalid
                    verdict:
                      description: Its verdict.
                      type: string
                      enum:
                      - pass
                      - fail
                      - inconclusive
                    startedAt:
                      description: When it began.
                      type: string
                      format: date-time
                    finishedAt:
                      description: When it was over.
                      type: string
                      format: date-time
                    run:
                      description: How `chaos-agents fetch` gets the run's folder.
                      type: object
                      required: &id015
                      - proxy
                      - token
                      properties:
                        proxy:
                          description: The API server's path to the operator.
                          type: string
                        token:
                          description: Names this run's folder and no other. So whoever may read the campaign may fetch its run.
                          type: string
                        removed:
                          description: Why the operator no longer has the folder. Absent while it has.
                          type: string
              run:
                description: How `chaos-agents fetch` gets the run's folder.
                type: object
                required: *id015
                properties:
                  proxy:
                    description: The API server's path to the operator.
                    type: string
                  token:
                    description: Names this run's folder and no other. So whoever may read the campaign may fetch its run.
                    type: string
                  removed:
                    description: Why the operator no longer has the folder. Absent while it has.
                    type: string
              conditions:
                description: '`Finished` and `Passed`.'
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
                items:
                  description: A fact that `kubectl wait --for=condition=TYPE` can wait for.
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      description: '`Finished` once the run is over, however it ended. `Passed` if its verdict is pass.'
                      type: string
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                    reason:
                      description: The cause, as one word.
                      type: string
                    message:
                      description: The cause, as a sentence.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The `metadata.generation` that it was set for.
                      type: integer
              observedGeneration:
                description: The `metadata.generation` that this status is about.
                type: integer
