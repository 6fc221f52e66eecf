openapi: 3.1.0
info:
  title: midturn serve
  version: "1"
  description: |
    Sessions of a coding agent that you can talk to while it works. server.md is the guide.
    Responses and events may gain fields, and their enums and unions may gain members. The schemas list
    those of today: ignore what you do not know, and do not validate a response against them strictly.
    A request may hold only what its operation lists. Any other query parameter, body or field is refused
    as `invalid`. An empty object does for no body.
  license: { name: MIT, identifier: MIT }
servers:
  - url: http://127.0.0.1:7433
security:
  - token: []

paths:
  /health:
    get:
      operationId: getHealth
      summary: Say whether the server takes requests
      description: It answers 503 during a shutdown, and while a replica could store no input.
      security: []
      responses:
        "200":
          description: It does.
          content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
        default: { $ref: "#/components/responses/Refused" }

  /metrics:
    get:
      operationId: getMetrics
      summary: Get this server's metrics, for Prometheus
      description: |
        They count sessions, runs, requests, tokens, cost, calls, notifications and responses, and each has its help.
        midturn_input_wait_seconds is the time from an input's acceptance to its delivery.
      responses:
        "200":
          description: Prometheus's text format.
          content: { text/plain: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/server:
    get:
      operationId: getServer
      summary: Say what serves these routes
      responses:
        "200":
          description: What it is.
          content: { application/json: { schema: { $ref: "#/components/schemas/Server" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/logins:
    get:
      operationId: listLogins
      summary: List the browsers that are signed in
      responses:
        "200":
          description: All of them, the oldest first.
          content: { application/json: { schema: { $ref: "#/components/schemas/Logins" } } }
        default: { $ref: "#/components/responses/Refused" }
    post:
      operationId: createLink
      summary: Make a link that signs one browser in
      description: |
        It takes the server's token. A browser's is `forbidden`. The link leads to where the request went:
        Host, or a proxy's X-Forwarded-Host and X-Forwarded-Proto.
      responses:
        "201":
          description: The link, which works once, within 5 minutes.
          content: { application/json: { schema: { $ref: "#/components/schemas/Link" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/logins/redeem:
    post:
      operationId: redeemCode
      summary: Exchange a link's code for a browser's token
      description: A code that is wrong, used or too old is `unauthorized`.
      security: []
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Redemption" } } }
      responses:
        "200":
          description: The browser is signed in.
          content: { application/json: { schema: { $ref: "#/components/schemas/BrowserToken" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/logins/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    delete:
      operationId: revokeLogin
      summary: Sign a browser out, and end its streams
      description: Its token fails at once. Its open streams end within 2 seconds, on every replica.
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions:
    get:
      operationId: listSessions
      summary: List the sessions by id, or the sub-agents of one
      parameters:
        - { name: limit, in: query, description: "The most sessions in the page: 100 by default, and at most 1,000.", schema: { type: integer, minimum: 1 } }
        - { name: after, in: query, description: The `next` of the page before., schema: { type: string } }
        - { name: waiting, in: query, description: List only the sessions that wait for an answer., schema: { type: boolean } }
        - { name: parent, in: query, description: "List this session's own sub-agents, which no other listing has. It opens that session.", schema: { $ref: "#/components/schemas/SessionId" } }
        - { name: owner, in: query, description: List only the sessions with this owner., schema: { type: string } }
        - { name: modifiedBefore, in: query, description: List only the sessions that have not changed since this time., schema: { type: string, format: date-time } }
        - { name: order, in: query, description: "With recent, those that ask come first, and then those that changed last. Not with after or parent.", schema: { type: string, enum: [id, recent], default: id } }
      responses:
        "200":
          description: A page, or with no parameter every session.
          content: { application/json: { schema: { $ref: "#/components/schemas/Listing" } } }
        default: { $ref: "#/components/responses/Refused" }
    post:
      operationId: createSession
      summary: Create a session, unless its id exists
      description: |
        A known id is a `conflict` unless every field given is the same. What changes on the server later never keeps
        the session from opening: in a clash of names its own tool wins, and a model that is gone fails the run.
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Creation" } } }
      responses:
        "200": { $ref: "#/components/responses/Session" }
        "201":
          description: The session is new, and on disk.
          headers:
            Location: { schema: { type: string } }
          content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getSession
      summary: Describe a session
      responses:
        "200": { $ref: "#/components/responses/Session" }
        default: { $ref: "#/components/responses/Refused" }
    delete:
      operationId: deleteSession
      summary: Stop a session and its sub-agents, hand back their queues and delete them
      responses:
        "200": { $ref: "#/components/responses/Inputs" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/state:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getState
      summary: Get the model, the modes and the counts
      responses:
        "200":
          description: The data of RPC's get_state.
          content: { application/json: { schema: { $ref: "#/components/schemas/State" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/calls:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getCalls
      summary: List the tool calls and jobs that have yet to end, in call order
      responses:
        "200":
          description: The data of RPC's get_calls.
          content: { application/json: { schema: { $ref: "#/components/schemas/Calls" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/calls/{toolCallId}/answer:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: toolCallId, in: path, required: true, schema: { type: string } }
    post:
      operationId: answerCall
      summary: Answer a call that waits for approval or for its result
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Answer" } } }
      responses:
        "200":
          description: The answer is on disk.
          content: { application/json: { schema: { $ref: "#/components/schemas/Answered" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/messages:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getMessages
      summary: Get the conversation, or a page of it
      parameters:
        - { $ref: "#/components/parameters/first" }
        - { $ref: "#/components/parameters/last" }
        - { $ref: "#/components/parameters/since" }
        - { $ref: "#/components/parameters/before" }
      responses:
        "200":
          description: The data of RPC's get_messages.
          content: { application/json: { schema: { $ref: "#/components/schemas/Messages" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/entries:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getEntries
      summary: Get all that the session has stored, or a page of it
      parameters:
        - { $ref: "#/components/parameters/first" }
        - { $ref: "#/components/parameters/last" }
        - { $ref: "#/components/parameters/since" }
        - { $ref: "#/components/parameters/before" }
      responses:
        "200":
          description: The data of RPC's get_entries.
          content: { application/json: { schema: { $ref: "#/components/schemas/Entries" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/events:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: watchSession
      summary: Follow the session's events
      description: |
        The last few hundred events are kept for a client that reconnects, while the session stays in memory.
        A snapshot follows each compaction, with no event left out. A quiet stream gets a comment line every 15 seconds.
      parameters:
        - name: last
          in: query
          description: A snapshot has only so many messages, from the end. Its state's messageCount still counts all.
          schema: { type: integer, minimum: 0 }
        - name: Last-Event-ID
          in: header
          description: The id of the last event received. The stream goes on after it or, if it cannot, with a snapshot.
          schema: { type: string }
      responses:
        "200":
          description: Server-sent events. Each has an opaque `id`, and an Event as its `data`.
          content: { text/event-stream: { schema: { $ref: "#/components/schemas/Event" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/inputs:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: sendInput
      summary: Send an input, which starts an idle session
      parameters:
        - $ref: "#/components/parameters/idempotencyKey"
        - name: wait
          in: query
          description: Respond only when the input is answered, or cannot be.
          schema: { type: boolean, default: false }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewInput" } } }
      responses:
        "200":
          description: The input was known already, or the wait is over.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        "202":
          description: The input is accepted, and on disk.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        default: { $ref: "#/components/responses/Refused" }
    get:
      operationId: getQueue
      summary: List the inputs that wait
      responses:
        "200": { $ref: "#/components/responses/Inputs" }
        default: { $ref: "#/components/responses/Refused" }
    delete:
      operationId: clearQueue
      summary: Hand back one queue or both
      parameters:
        - name: queue
          in: query
          schema: { $ref: "#/components/schemas/Queue" }
      responses:
        "200": { $ref: "#/components/responses/Cleared" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/inputs/{inputId}/answer:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: inputId, in: path, required: true, schema: { type: string } }
    get:
      operationId: awaitAnswer
      summary: Wait until an input is answered, or cannot be
      responses:
        "200":
          description: The wait is over.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/inputs/{inputId}:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: inputId, in: path, required: true, schema: { type: string } }
    get:
      operationId: getInput
      summary: Look up an input in any state
      responses:
        "200": { $ref: "#/components/responses/Inputs" }
        default: { $ref: "#/components/responses/Refused" }
    patch:
      operationId: editInput
      summary: Edit or move an input that waits
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Change" } } }
      responses:
        "200": { $ref: "#/components/responses/Inputs" }
        default: { $ref: "#/components/responses/Refused" }
    delete:
      operationId: removeInput
      summary: Hand back an input that waits
      responses:
        "200": { $ref: "#/components/responses/Inputs" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/stop:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: stop
      summary: Cancel the run and hand back both queues
      responses:
        "200": { $ref: "#/components/responses/Cleared" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/abort:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: abort
      summary: Cancel the run and hold the queues
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/pause:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: pause
      summary: Let the turn finish, and then hold the queues
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/resume:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: resume
      summary: Go on after a run has stopped early
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Refused" }

  /v1/sessions/{id}/commands:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      operationId: runCommand
      summary: Carry out an RPC command
      description: A mode that it sets is kept in the session, and never in the server's settings.
      parameters: [{ $ref: "#/components/parameters/idempotencyKey" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Command" } } }
      responses:
        "200":
          description: The data of the command's RPC response, or {} if that has none.
          content: { application/json: { schema: { $ref: "#/components/schemas/CommandResult" } } }
        default: { $ref: "#/components/responses/Refused" }

  /v1/markdown:
    post:
      operationId: parseMarkdown
      summary: Turn Markdown into trees, from which a page builds its elements
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/MarkdownTexts" } } }
      responses:
        "200":
          description: A document for each text, in order.
          content: { application/json: { schema: { $ref: "#/components/schemas/MarkdownDocuments" } } }
        default: { $ref: "#/components/responses/Refused" }

webhooks:
  notification:
    post:
      operationId: notify
      summary: Hear that a call asks, or that a run has stopped
      description: It goes to --notify-url, at least once, signed as Standard Webhooks defines. notifications.md is the guide.
      security: []
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Notification" } } }
      responses:
        "2XX": { description: It is taken. After any other status it is tried again. }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: "The server's token, or a browser's. Whoever has one has a shell on the server's machine." }

  parameters:
    first: { name: first, in: query, description: "At most so many, from the start or from `since`.", schema: { type: integer, minimum: 0 } }
    last: { name: last, in: query, description: "At most so many, back from the end or from `before`. Not with `first`.", schema: { type: integer, minimum: 0 } }
    since: { name: since, in: query, description: "The id of the entry after which to begin, such as a page's lastId.", schema: { type: string } }
    before: { name: before, in: query, description: "The id of the entry before which to end, such as a page's firstId.", schema: { type: string } }
    id: { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/SessionId" } }
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: The input's id, of at most 256 bytes. Sending it again with the same content changes nothing.
      schema: { type: string }

  responses:
    Session:
      description: The session, which existed before.
      content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
    Inputs:
      description: The inputs concerned, in delivery order.
      content: { application/json: { schema: { $ref: "#/components/schemas/Inputs" } } }
    Cleared:
      description: What was handed back.
      content: { application/json: { schema: { $ref: "#/components/schemas/Cleared" } } }
    Done:
      description: It has taken effect.
      content: { application/json: { schema: { $ref: "#/components/schemas/Empty" } } }
    Refused:
      description: A refusal. Its code decides the status.
      content: { application/json: { schema: { $ref: "#/components/schemas/Refusal" } } }

  schemas:
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, enum: [ok] }
    Server:
      type: object
      required: [kind]
      properties:
        kind: { type: string, enum: [serve, terminal], description: "midturn serve, or /web in a terminal." }
    Link:
      type: object
      required: [url]
      properties:
        url: { type: string, description: "The page at the address that the request came to, with the fragment `code=…`." }
    Redemption:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: { type: string }
    BrowserToken:
      type: object
      required: [token]
      properties:
        token: { type: string, description: "It does what the server's does but make links, for 30 days." }
    Login:
      type: object
      required: [id, created, agent]
      properties:
        id: { type: string }
        created: { type: string, format: date-time, description: When the browser signed in. }
        agent: { type: string, description: "Its User-Agent then, up to 256 bytes." }
        current: { type: boolean, description: It is the caller's own. }
    Logins:
      type: object
      required: [logins]
      properties:
        logins: { type: array, items: { $ref: "#/components/schemas/Login" } }
    SessionId:
      description: A sub-agent's is its parent's, a tilde and 12 hex digits. A creation's has no tilde.
      type: string
      pattern: "^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}(~[0-9a-f]{12})*$"
    Creation:
      type: object
      additionalProperties: false
      properties:
        id: { $ref: "#/components/schemas/SessionId" }
        cwd: { type: string, description: "The working folder: the server's root, or one below it." }
        instructions: { type: string, minLength: 1, description: The whole system prompt. }
        model: { type: string, description: "provider/id, among the server's --models." }
        tools: { type: array, items: { $ref: "#/components/schemas/ToolSpec" } }
        maxTurns: { type: integer, minimum: 0, description: "It can only lower the server's limit." }
        maxCost: { type: number, format: double, minimum: 0, description: "In dollars. It can only lower the server's limit." }
        budget: { type: number, format: double, minimum: 0, description: "In dollars, for the session's whole life, with its sub-agents and side questions." }
        meta: { description: "Any JSON up to 64 KiB, which the model never sees." }
        owner: { type: string, description: "Whose it is, in up to 256 bytes. Listings filter by it." }
    ToolSpec:
      description: A tool that the client carries out. Each call waits for its result. Its name must not be taken, or begin with `mcp__`.
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, pattern: "^[A-Za-z0-9_-]{1,64}$" }
        description: { type: string }
        parameters: { type: object, additionalProperties: true, description: The JSON Schema of the arguments. }
    Session:
      type: object
      required: [id, cwd, running]
      properties:
        id: { $ref: "#/components/schemas/SessionId" }
        parent: { $ref: "#/components/schemas/SessionId", description: The session whose sub-agent this is. }
        cwd: { type: string }
        running: { type: boolean }
        waiting: { type: boolean, description: "It is running, and needs an answer to one of its calls." }
        asks: { type: boolean, description: "A call of its own or of a sub-agent has an open ask, whatever else goes on. Waiting implies it." }
        stopped: { $ref: "#/components/schemas/RunEnd", description: "It is absent during a run, and before the first." }
        error: { type: string, description: The last run's error. }
        modified: { type: string, format: date-time, description: On PostgreSQL only a listing has it. }
        meta: { description: "What the session was created with, or a sub-agent's root." }
        owner: { type: string, description: "What the session was created with, or a sub-agent's root." }
        title: { type: string, description: "How its first input begins: one line of up to 100 characters." }
        name: { type: string, description: What set_session_name set. }
    Notification:
      type: object
      required: [id, type, timestamp, sessionId]
      properties:
        id: { type: string, description: It is the same on each try. }
        type: { $ref: "#/components/schemas/NotificationType" }
        timestamp: { type: string, format: date-time }
        sessionId: { $ref: "#/components/schemas/SessionId", description: "It is never a sub-agent's." }
        owner: { type: string }
        meta: { description: What the session was created with. }
        call: { $ref: "#/components/schemas/AskingCall" }
        reason: { $ref: "#/components/schemas/RunEnd" }
        error: { type: string, description: What a failed run said. }
        inputIds: { type: array, items: { type: string }, description: The inputs that the run answered. }
        truncated: { type: boolean, description: "Something was too long, and is cut or left out." }
    AskingCall:
      type: object
      required: [toolCallId, toolName, args, state, ask]
      properties:
        toolCallId: { type: string }
        toolName: { type: string }
        args: { anyOf: [{ $ref: "#/components/schemas/Arguments" }, { type: "null" }], description: It is null if they are too long. }
        state: { $ref: "#/components/schemas/CallState" }
        ask: { $ref: "#/components/schemas/Ask" }
        background: { type: boolean }
        detached: { type: boolean }
        sessionId: { $ref: "#/components/schemas/SessionId", description: The sub-agent whose call it is. }
    NotificationType: { type: string, enum: [ask, settled] }
    Listing:
      type: object
      required: [sessions]
      properties:
        sessions: { type: array, items: { $ref: "#/components/schemas/Session" } }
        next: { type: string, description: "The `after` of the next page. The last has none." }
        more: { type: boolean, description: "With order=recent, there are others." }
    RunEnd:
      description: Why a run stopped.
      type: string
      enum: [done, aborted, paused, limit, error, closed, crashed]
    State:
      type: object
      required: [sessionId, model, thinkingLevel, isStreaming, isCompacting, autoCompactionEnabled, steeringMode, followUpMode, messageCount, pendingMessageCount, midturn]
      properties:
        sessionId: { type: string }
        sessionFile: { type: string }
        sessionName: { type: string }
        model: { $ref: "#/components/schemas/Model" }
        thinkingLevel: { $ref: "#/components/schemas/ThinkingLevel" }
        isStreaming: { type: boolean }
        isCompacting: { type: boolean }
        autoCompactionEnabled: { type: boolean }
        steeringMode: { $ref: "#/components/schemas/QueueMode" }
        followUpMode: { $ref: "#/components/schemas/QueueMode" }
        messageCount: { type: integer }
        pendingMessageCount: { type: integer }
        midturn: { $ref: "#/components/schemas/Additions" }
    Additions:
      description: What midturn adds to Pi's state.
      type: object
      required: [protocol, stopped]
      properties:
        protocol: { type: integer }
        stopped: { anyOf: [{ $ref: "#/components/schemas/RunEnd" }, { type: "null" }], description: It is null until a run has stopped. }
        waiting: { type: boolean, description: The run needs an answer to one of its calls. }
    Model:
      type: object
      required: [id, name, api, provider, baseUrl, reasoning, input, cost, contextWindow, maxTokens]
      properties:
        id: { type: string }
        name: { type: string }
        api: { type: string }
        provider: { type: string }
        baseUrl: { type: string }
        reasoning: { type: boolean }
        input: { type: array, items: { $ref: "#/components/schemas/Modality" } }
        cost: { $ref: "#/components/schemas/Price" }
        contextWindow: { type: integer }
        maxTokens: { type: integer }
    Modality:
      type: string
      enum: [text, image, pdf]
    Price:
      description: In US dollars for a million tokens.
      type: object
      required: [input, output, cacheRead, cacheWrite]
      properties:
        input: { type: number, format: double }
        output: { type: number, format: double }
        cacheRead: { type: number, format: double }
        cacheWrite: { type: number, format: double }
    ThinkingLevel:
      type: string
      enum: ["off", minimal, low, medium, high, xhigh, max]
    Usage:
      description: The tokens and cost of a request.
      type: object
      required: [input, output, cacheRead, cacheWrite, totalTokens, cost]
      properties:
        input: { type: integer }
        output: { type: integer }
        cacheRead: { type: integer }
        cacheWrite: { type: integer }
        totalTokens: { type: integer }
        cost: { $ref: "#/components/schemas/Cost" }
    Cost:
      description: In US dollars.
      type: object
      required: [input, output, cacheRead, cacheWrite, total]
      properties:
        input: { type: number, format: double }
        output: { type: number, format: double }
        cacheRead: { type: number, format: double }
        cacheWrite: { type: number, format: double }
        total: { type: number, format: double }
    Stats:
      type: object
      required: [sessionId, userMessages, assistantMessages, toolCalls, toolResults, totalMessages, tokens, cost]
      properties:
        sessionId: { type: string }
        sessionFile: { type: string }
        userMessages: { type: integer }
        assistantMessages: { type: integer }
        toolCalls: { type: integer }
        toolResults: { type: integer }
        totalMessages: { type: integer }
        tokens: { $ref: "#/components/schemas/Tokens" }
        cost: { type: number, format: double, description: In US dollars. }
        requests: { type: integer, description: "Those that a provider took: of turns, summaries and side questions." }
        unreportedRequests: { type: integer, description: "Those whose usage the provider did not report, or only in part. The cost may be higher." }
        unpricedRequests: { type: integer, description: Those with tokens and no cost. }
        contextUsage: { $ref: "#/components/schemas/ContextUsage", description: It is absent if the model's window is not known. }
    Tokens:
      type: object
      required: [input, output, cacheRead, cacheWrite, total]
      properties:
        input: { type: integer }
        output: { type: integer }
        cacheRead: { type: integer }
        cacheWrite: { type: integer }
        total: { type: integer }
    ContextUsage:
      description: Tokens and percent are null between a compaction and the next reply.
      type: object
      required: [tokens, contextWindow, percent]
      properties:
        tokens: { type: [integer, "null"] }
        contextWindow: { type: integer }
        percent: { type: [number, "null"], format: double }

    Queue:
      type: string
      enum: [steering, followUp]
    QueueMode:
      type: string
      enum: [one-at-a-time, all]
    Behavior:
      description: How an input is delivered by a busy session, which refuses one that does not say.
      type: string
      enum: [steer, followUp, now, interrupt]
    InputBehavior:
      description: It is prompt if the input never waited.
      type: string
      enum: [steer, followUp, now, interrupt, prompt]
    InputState:
      type: string
      enum: [queued, delivered, handled, returned]
    Disposition:
      type: string
      enum: [started, queued, handled]
    Images: { type: array, items: { $ref: "#/components/schemas/Image" } }
    Image:
      type: object
      required: [mimeType, data]
      properties:
        type: { type: string, enum: [image] }
        mimeType: { type: string }
        data: { type: string, contentEncoding: base64 }
    Files: { type: array, items: { $ref: "#/components/schemas/File" } }
    File:
      description: A PDF, or text.
      type: object
      required: [data]
      properties:
        name: { type: string, description: The model is told it. }
        mimeType: { type: string, description: "application/pdf, or a type of text. Without one, it is told from the data." }
        data: { type: string, contentEncoding: base64 }
    NewInput:
      description: It needs an image, a file, or a message that is not blank.
      type: object
      additionalProperties: false
      properties:
        message: { type: string }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        behavior: { $ref: "#/components/schemas/Behavior" }
        inputId: { type: string, description: The same as Idempotency-Key. }
        source: { type: string, description: Who sent it. The model never sees this. }
        meta: { description: Any JSON value. The model never sees this. }
        fromAgent: { type: boolean, description: "One of the session's own calls sent it, so it is only text and resets no limit." }
    Receipt:
      type: object
      required: [disposition, inputId, state]
      properties:
        disposition: { $ref: "#/components/schemas/Disposition" }
        inputId: { type: string }
        state: { $ref: "#/components/schemas/InputState" }
        held: { type: boolean, description: It waits with no run to take it. }
        duplicate: { type: boolean, description: The session knew it already. }
        answer: { $ref: "#/components/schemas/AnswerMessage" }
        warning: { $ref: "#/components/schemas/Refusal", description: "With an answer, why that is not on disk yet." }
        unanswered: { $ref: "#/components/schemas/Unanswered" }
        calls: { $ref: "#/components/schemas/CallList", description: "With the code waiting, the open calls." }
    Unanswered:
      description: With wait, why there is no answer.
      type: object
      required: [code, error]
      properties:
        code: { type: string, enum: [held, waiting, returned, handled, failed, unanswered] }
        error: { type: string }
    Change:
      type: object
      additionalProperties: false
      properties:
        message: { type: string }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        behavior: { $ref: "#/components/schemas/Behavior" }
        before: { type: string, description: The id of an input in the same queue to go ahead of. }
    InputList: { type: array, items: { $ref: "#/components/schemas/Input" } }
    Input:
      type: object
      required: [inputId, state, behavior, text]
      properties:
        inputId: { type: string }
        state: { $ref: "#/components/schemas/InputState" }
        behavior: { $ref: "#/components/schemas/InputBehavior" }
        text: { type: string }
        typed: { type: string, description: "What was sent, if a handler or template changed it." }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        source: { type: string }
        meta: { description: Any JSON value. }
        fromAgent: { type: boolean, description: "One of the session's own calls sent it, so it is only text and resets no limit." }
        sessionId: { type: string, description: "The sub-agent that it was sent to, if a stop or a deletion above that has handed it back." }
    Inputs:
      type: object
      required: [inputs]
      properties:
        inputs: { $ref: "#/components/schemas/InputList" }
    Cleared:
      type: object
      required: [steering, followUp, inputs]
      properties:
        steering: { type: array, items: { type: string } }
        followUp: { type: array, items: { type: string } }
        inputs: { $ref: "#/components/schemas/InputList" }

    CallList: { type: array, items: { $ref: "#/components/schemas/Call" }, description: The tool calls and jobs that have yet to end. }
    Call:
      type: object
      required: [toolCallId, toolName, args, state]
      properties:
        toolCallId: { type: string }
        toolName: { type: string }
        args: { $ref: "#/components/schemas/Arguments" }
        state: { $ref: "#/components/schemas/CallState" }
        ask: { $ref: "#/components/schemas/Ask" }
        answeredBy: { type: string, description: "The `by` of the last answer to an ask of the call." }
        background: { type: boolean, description: It is a job. }
        detached: { type: boolean, description: Nothing waits for it. }
        inLine: { type: boolean, description: "It cannot start before another has ended. No event tells of this: a list of the calls and a snapshot do." }
        partialResult: { $ref: "#/components/schemas/ToolResult", description: "In a snapshot, its output so far." }
        sessionId: { type: string, description: The sub-agent whose call it is. It can be answered here or there. }
    Children:
      type: object
      required: [children]
      properties:
        children: { type: array, items: { $ref: "#/components/schemas/Child" }, description: In call order. }
    Child:
      description: A sub-agent, as its parent sees it.
      type: object
      required: [sessionId, toolCallId, description, type, state, cost]
      properties:
        sessionId: { $ref: "#/components/schemas/SessionId" }
        toolCallId: { type: string, description: The call that started it. }
        description: { type: string }
        type: { type: string }
        state: { $ref: "#/components/schemas/ChildState" }
        cost: { type: number, format: double, description: "In US dollars, with that of its own sub-agents." }
        pendingMessageCount: { type: integer, description: The inputs that wait in it. }
    ChildState:
      type: string
      enum: [queued, running, waiting, held, ended]
    CallState:
      description: Only a call_update has done.
      type: string
      enum: [running, waiting, done]
    Arguments: { type: object, additionalProperties: true, description: What the model gave the tool. }
    Ask:
      description: What a waiting call waits for.
      type: object
      required: [kind, title]
      properties:
        kind: { type: string, enum: [approval, result] }
        title: { type: string }
        options: { type: array, items: { type: string }, description: Answers to choose from. }
    ToolResult:
      type: object
      required: [content]
      properties:
        content: { $ref: "#/components/schemas/Blocks" }
        details: { description: Any JSON value. The model never sees this. }
    Calls:
      type: object
      required: [calls]
      properties:
        calls: { $ref: "#/components/schemas/CallList" }
    Answer:
      description: It has allow for an approval, or content for a result.
      type: object
      additionalProperties: false
      properties:
        allow: { type: boolean }
        reason: { type: string, description: What the model is told with a denial. }
        content: { $ref: "#/components/schemas/Content", description: "Only text, images and files." }
        details: { description: Any JSON value. The model never sees this. }
        isError: { type: boolean }
        final: { type: boolean, description: "The result is the run's answer, with no further request." }
        by: { type: string, description: "Who gives the answer, in up to 256 bytes. It is stored, and the model never sees it." }
    Answered:
      type: object
      properties:
        duplicate: { type: boolean, description: The call had this answer already. }

    Content:
      description: Blocks, or the text of one. midturn writes blocks, but Pi and extensions may have stored text.
      oneOf: [{ $ref: "#/components/schemas/Text" }, { $ref: "#/components/schemas/Blocks" }]
    Text: { type: string }
    Blocks: { type: array, items: { $ref: "#/components/schemas/Block" } }
    Block:
      oneOf:
        - $ref: "#/components/schemas/TextBlock"
        - $ref: "#/components/schemas/ThinkingBlock"
        - $ref: "#/components/schemas/ImageBlock"
        - $ref: "#/components/schemas/ToolCallBlock"
      discriminator:
        propertyName: type
        mapping:
          text: "#/components/schemas/TextBlock"
          thinking: "#/components/schemas/ThinkingBlock"
          image: "#/components/schemas/ImageBlock"
          toolCall: "#/components/schemas/ToolCallBlock"
    TextBlock:
      type: object
      required: [type, text]
      properties:
        type: { type: string, enum: [text] }
        text: { type: string }
        textSignature: { type: string }
        file: { $ref: "#/components/schemas/File", description: "The block is this file, and its text only stands for that." }
    ThinkingBlock:
      type: object
      required: [type, thinking]
      properties:
        type: { type: string, enum: [thinking] }
        thinking: { type: string }
        thinkingSignature: { type: string }
        redacted: { type: boolean }
    ImageBlock:
      type: object
      required: [type, mimeType, data]
      properties:
        type: { type: string, enum: [image] }
        mimeType: { type: string }
        data: { type: string, contentEncoding: base64 }
    ToolCallBlock:
      description: It may lack its arguments while it streams.
      type: object
      required: [type, id, name]
      properties:
        type: { type: string, enum: [toolCall] }
        id: { type: string }
        name: { type: string }
        arguments: { $ref: "#/components/schemas/Arguments" }
        thoughtSignature: { type: string }
    Message:
      oneOf:
        - $ref: "#/components/schemas/UserMessage"
        - $ref: "#/components/schemas/AssistantMessage"
        - $ref: "#/components/schemas/ToolResultMessage"
        - $ref: "#/components/schemas/CustomMessage"
        - $ref: "#/components/schemas/ShellMessage"
        - $ref: "#/components/schemas/CompactionMessage"
        - $ref: "#/components/schemas/BranchMessage"
      discriminator:
        propertyName: role
        mapping:
          user: "#/components/schemas/UserMessage"
          assistant: "#/components/schemas/AssistantMessage"
          toolResult: "#/components/schemas/ToolResultMessage"
          custom: "#/components/schemas/CustomMessage"
          bashExecution: "#/components/schemas/ShellMessage"
          compactionSummary: "#/components/schemas/CompactionMessage"
          branchSummary: "#/components/schemas/BranchMessage"
    UserMessage:
      type: object
      required: [role, content, timestamp]
      properties:
        role: { type: string, enum: [user] }
        content: { $ref: "#/components/schemas/Content" }
        inputId: { type: string, description: The input that it delivers. }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    AssistantMessage:
      description: A reply.
      type: object
      required: [role, content, usage, stopReason, timestamp]
      properties:
        role: { type: string, enum: [assistant] }
        content: { $ref: "#/components/schemas/Blocks" }
        api: { type: string }
        provider: { type: string }
        model: { type: string }
        usage: { $ref: "#/components/schemas/Usage" }
        stopReason: { $ref: "#/components/schemas/StopReason" }
        errorMessage: { type: string }
        interrupted: { type: boolean, description: An interrupt cut it short. }
        inReplyTo: { type: array, items: { type: string }, description: The inputs that it answers. }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    AnswerMessage:
      description: What answers an input. That is an AssistantMessage, or a ToolResultMessage that is final.
      type: object
      required: [role, content, timestamp]
      properties:
        role: { type: string, enum: [assistant, toolResult] }
        content: { $ref: "#/components/schemas/Blocks" }
        api: { type: string }
        provider: { type: string }
        model: { type: string }
        usage: { $ref: "#/components/schemas/Usage" }
        stopReason: { $ref: "#/components/schemas/StopReason" }
        errorMessage: { type: string }
        interrupted: { type: boolean, description: An interrupt cut it short. }
        inReplyTo: { type: array, items: { type: string }, description: The inputs that it answers. }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
        toolCallId: { type: string }
        toolName: { type: string }
        isError: { type: boolean }
        answeredBy: { type: string }
        final: { type: boolean }
        details: { description: Any JSON value. }
    ToolResultMessage:
      type: object
      required: [role, toolCallId, toolName, content, isError, timestamp]
      properties:
        role: { type: string, enum: [toolResult] }
        toolCallId: { type: string }
        toolName: { type: string }
        content: { $ref: "#/components/schemas/Blocks" }
        isError: { type: boolean }
        details: { description: Any JSON value. The model never sees this. }
        answeredBy: { type: string, description: "The `by` of the last answer to an ask of the call." }
        final: { type: boolean, description: It asks for no reply. }
        inReplyTo: { type: array, items: { type: string }, description: The inputs that a final result answers. }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    CustomMessage:
      description: Context that nobody typed. The customType midturn.job is the notice of a job's outcome.
      type: object
      required: [role, customType, content, timestamp]
      properties:
        role: { type: string, enum: [custom] }
        customType: { type: string }
        content: { $ref: "#/components/schemas/Content" }
        display: { type: boolean }
        details: { description: Any JSON value. The model never sees this. }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    ShellMessage:
      description: A command that the user ran.
      type: object
      required: [role, command, output, cancelled, truncated, timestamp]
      properties:
        role: { type: string, enum: [bashExecution] }
        command: { type: string }
        output: { type: string }
        exitCode: { type: integer }
        cancelled: { type: boolean }
        truncated: { type: boolean }
        fullOutputPath: { type: string }
        excludeFromContext: { type: boolean }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    CompactionMessage:
      description: It stands for what a compaction replaced.
      type: object
      required: [role, summary, tokensBefore, timestamp]
      properties:
        role: { type: string, enum: [compactionSummary] }
        summary: { type: string }
        tokensBefore: { type: integer }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    BranchMessage:
      description: It stands for another branch of the session.
      type: object
      required: [role, summary, timestamp]
      properties:
        role: { type: string, enum: [branchSummary] }
        summary: { type: string }
        fromId: { type: [string, "null"] }
        timestamp: { type: integer, format: int64, description: In milliseconds since 1970. }
    StopReason:
      description: It is pending while the reply streams.
      type: string
      enum: [pending, stop, length, toolUse, error, aborted]
    Messages:
      type: object
      required: [messages]
      properties:
        messages: { type: array, items: { $ref: "#/components/schemas/Message" } }
        page: { $ref: "#/components/schemas/Page" }

    Event:
      description: |
        The set is open: a later server may send other types, and more fields in these.
        Look at the type first, and skip an event whose type you do not know.
      oneOf:
        - $ref: "#/components/schemas/Snapshot"
        - $ref: "#/components/schemas/AgentStartEvent"
        - $ref: "#/components/schemas/AgentEndEvent"
        - $ref: "#/components/schemas/AgentSettledEvent"
        - $ref: "#/components/schemas/TurnStartEvent"
        - $ref: "#/components/schemas/TurnEndEvent"
        - $ref: "#/components/schemas/MessageStartEvent"
        - $ref: "#/components/schemas/MessageUpdateEvent"
        - $ref: "#/components/schemas/MessageEndEvent"
        - $ref: "#/components/schemas/ToolStartEvent"
        - $ref: "#/components/schemas/ToolUpdateEvent"
        - $ref: "#/components/schemas/ToolEndEvent"
        - $ref: "#/components/schemas/CallUpdateEvent"
        - $ref: "#/components/schemas/ChildUpdateEvent"
        - $ref: "#/components/schemas/QueueUpdateEvent"
        - $ref: "#/components/schemas/InputUpdateEvent"
        - $ref: "#/components/schemas/RetryStartEvent"
        - $ref: "#/components/schemas/RetryEndEvent"
        - $ref: "#/components/schemas/CompactionStartEvent"
        - $ref: "#/components/schemas/CompactionEndEvent"
        - $ref: "#/components/schemas/ThinkingLevelEvent"
        - $ref: "#/components/schemas/SessionInfoEvent"
        - $ref: "#/components/schemas/NoticeEvent"
      discriminator:
        propertyName: type
        mapping:
          snapshot: "#/components/schemas/Snapshot"
          agent_start: "#/components/schemas/AgentStartEvent"
          agent_end: "#/components/schemas/AgentEndEvent"
          agent_settled: "#/components/schemas/AgentSettledEvent"
          turn_start: "#/components/schemas/TurnStartEvent"
          turn_end: "#/components/schemas/TurnEndEvent"
          message_start: "#/components/schemas/MessageStartEvent"
          message_update: "#/components/schemas/MessageUpdateEvent"
          message_end: "#/components/schemas/MessageEndEvent"
          tool_execution_start: "#/components/schemas/ToolStartEvent"
          tool_execution_update: "#/components/schemas/ToolUpdateEvent"
          tool_execution_end: "#/components/schemas/ToolEndEvent"
          call_update: "#/components/schemas/CallUpdateEvent"
          child_update: "#/components/schemas/ChildUpdateEvent"
          queue_update: "#/components/schemas/QueueUpdateEvent"
          input_update: "#/components/schemas/InputUpdateEvent"
          auto_retry_start: "#/components/schemas/RetryStartEvent"
          auto_retry_end: "#/components/schemas/RetryEndEvent"
          compaction_start: "#/components/schemas/CompactionStartEvent"
          compaction_end: "#/components/schemas/CompactionEndEvent"
          thinking_level_changed: "#/components/schemas/ThinkingLevelEvent"
          session_info_changed: "#/components/schemas/SessionInfoEvent"
          extension_ui_request: "#/components/schemas/NoticeEvent"
    Snapshot:
      description: It replaces all that the client knew of the session.
      type: object
      required: [type, state, messages, calls, inputs]
      properties:
        type: { type: string, enum: [snapshot] }
        state: { $ref: "#/components/schemas/State" }
        messages: { type: array, items: { $ref: "#/components/schemas/Message" } }
        reply: { $ref: "#/components/schemas/AssistantMessage", description: The reply that is streaming. }
        calls: { $ref: "#/components/schemas/CallList" }
        inputs: { $ref: "#/components/schemas/InputList" }
    AgentStartEvent:
      description: A run begins, or a new try after a failed request.
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [agent_start] }
    AgentEndEvent:
      type: object
      required: [type, messages, willRetry]
      properties:
        type: { type: string, enum: [agent_end] }
        messages: { type: array, items: { $ref: "#/components/schemas/Message" } }
        willRetry: { type: boolean }
    AgentSettledEvent:
      description: The run has ended.
      type: object
      required: [type, reason, aborted]
      properties:
        type: { type: string, enum: [agent_settled] }
        reason: { $ref: "#/components/schemas/RunEnd" }
        aborted: { type: boolean }
        error: { type: string }
    TurnStartEvent:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [turn_start] }
    TurnEndEvent:
      type: object
      required: [type, message, toolResults]
      properties:
        type: { type: string, enum: [turn_end] }
        message: { $ref: "#/components/schemas/AssistantMessage" }
        toolResults: { type: array, items: { $ref: "#/components/schemas/ToolResultMessage" } }
    MessageStartEvent:
      type: object
      required: [type, message]
      properties:
        type: { type: string, enum: [message_start] }
        message: { $ref: "#/components/schemas/Message" }
    MessageUpdateEvent:
      type: object
      required: [type, assistantMessageEvent, usage]
      properties:
        type: { type: string, enum: [message_update] }
        assistantMessageEvent: { $ref: "#/components/schemas/ReplyUpdate" }
        usage: { $ref: "#/components/schemas/Usage", description: It is all zeros. The reply's message_end has the count. }
    MessageEndEvent:
      description: A message has joined the conversation. A note or a command that the user ran has no message_start.
      type: object
      required: [type, message]
      properties:
        type: { type: string, enum: [message_end] }
        message: { $ref: "#/components/schemas/Message" }
    ToolStartEvent:
      type: object
      required: [type, toolCallId, toolName, args]
      properties:
        type: { type: string, enum: [tool_execution_start] }
        toolCallId: { type: string }
        toolName: { type: string }
        args: { $ref: "#/components/schemas/Arguments" }
    ToolUpdateEvent:
      type: object
      required: [type, toolCallId, toolName, args, partialResult]
      properties:
        type: { type: string, enum: [tool_execution_update] }
        toolCallId: { type: string }
        toolName: { type: string }
        args: { $ref: "#/components/schemas/Arguments" }
        partialResult: { $ref: "#/components/schemas/ToolResult", description: It replaces the last. }
    ToolEndEvent:
      type: object
      required: [type, toolCallId, toolName, result, isError, durationMs]
      properties:
        type: { type: string, enum: [tool_execution_end] }
        toolCallId: { type: string }
        toolName: { type: string }
        result: { $ref: "#/components/schemas/ToolResult" }
        isError: { type: boolean }
        durationMs: { type: integer, format: int64 }
    CallUpdateEvent:
      description: A call asks, was allowed, has become a job or was detached, or such a call is done.
      type: object
      required: [type, toolCallId, toolName, args, state]
      properties:
        type: { type: string, enum: [call_update] }
        sessionId: { type: string, description: The sub-agent whose call it is. }
        toolCallId: { type: string }
        toolName: { type: string }
        args: { $ref: "#/components/schemas/Arguments" }
        state: { $ref: "#/components/schemas/CallState" }
        ask: { $ref: "#/components/schemas/Ask" }
        answeredBy: { type: string, description: "The `by` of the last answer to an ask of the call." }
        background: { type: boolean }
        detached: { type: boolean }
        result: { $ref: "#/components/schemas/ToolResult" }
        isError: { type: boolean }
    ChildUpdateEvent:
      description: A sub-agent's state has changed.
      type: object
      required: [type, child]
      properties:
        type: { type: string, enum: [child_update] }
        child: { $ref: "#/components/schemas/Child" }
    QueueUpdateEvent:
      description: The texts in both queues.
      type: object
      required: [type, steering, followUp]
      properties:
        type: { type: string, enum: [queue_update] }
        steering: { type: array, items: { type: string } }
        followUp: { type: array, items: { type: string } }
    InputUpdateEvent:
      type: object
      required: [type, inputId, state]
      properties:
        type: { type: string, enum: [input_update] }
        inputId: { type: string }
        state: { $ref: "#/components/schemas/InputState" }
    RetryStartEvent:
      type: object
      required: [type, attempt, maxAttempts, delayMs, errorMessage]
      properties:
        type: { type: string, enum: [auto_retry_start] }
        attempt: { type: integer }
        maxAttempts: { type: integer }
        delayMs: { type: integer, format: int64 }
        errorMessage: { type: string }
    RetryEndEvent:
      type: object
      required: [type, success, attempt]
      properties:
        type: { type: string, enum: [auto_retry_end] }
        success: { type: boolean }
        attempt: { type: integer }
        finalError: { type: string }
    CompactionStartEvent:
      type: object
      required: [type, reason]
      properties:
        type: { type: string, enum: [compaction_start] }
        reason: { $ref: "#/components/schemas/CompactionCause" }
    CompactionEndEvent:
      type: object
      required: [type, reason, aborted, willRetry]
      properties:
        type: { type: string, enum: [compaction_end] }
        reason: { $ref: "#/components/schemas/CompactionCause" }
        result: { $ref: "#/components/schemas/Compacted" }
        aborted: { type: boolean }
        willRetry: { type: boolean }
        errorMessage: { type: string }
    ThinkingLevelEvent:
      type: object
      required: [type, level]
      properties:
        type: { type: string, enum: [thinking_level_changed] }
        level: { $ref: "#/components/schemas/ThinkingLevel" }
    SessionInfoEvent:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [session_info_changed] }
        name: { type: string }
    NoticeEvent:
      description: A line for the user that is no part of the conversation.
      type: object
      required: [type, id, method, message, notifyType]
      properties:
        type: { type: string, enum: [extension_ui_request] }
        id: { type: string }
        method: { type: string, enum: [notify] }
        message: { type: string }
        notifyType: { type: string, enum: [info, warning, error] }
        source: { type: string }
    ReplyUpdate:
      description: A change to the block at contentIndex of the reply that is streaming.
      oneOf:
        - $ref: "#/components/schemas/BlockStart"
        - $ref: "#/components/schemas/BlockDelta"
        - $ref: "#/components/schemas/BlockEnd"
        - $ref: "#/components/schemas/ToolCallStart"
        - $ref: "#/components/schemas/ToolCallEnd"
      discriminator:
        propertyName: type
        mapping:
          text_start: "#/components/schemas/BlockStart"
          thinking_start: "#/components/schemas/BlockStart"
          text_delta: "#/components/schemas/BlockDelta"
          thinking_delta: "#/components/schemas/BlockDelta"
          toolcall_delta: "#/components/schemas/BlockDelta"
          text_end: "#/components/schemas/BlockEnd"
          thinking_end: "#/components/schemas/BlockEnd"
          toolcall_start: "#/components/schemas/ToolCallStart"
          toolcall_end: "#/components/schemas/ToolCallEnd"
    BlockStart:
      type: object
      required: [type, contentIndex]
      properties:
        type: { type: string, enum: [text_start, thinking_start] }
        contentIndex: { type: integer }
    BlockDelta:
      description: More of the block's text, or of the JSON of a call's arguments.
      type: object
      required: [type, contentIndex, delta]
      properties:
        type: { type: string, enum: [text_delta, thinking_delta, toolcall_delta] }
        contentIndex: { type: integer }
        delta: { type: string }
    BlockEnd:
      type: object
      required: [type, contentIndex, content]
      properties:
        type: { type: string, enum: [text_end, thinking_end] }
        contentIndex: { type: integer }
        content: { type: string }
    ToolCallStart:
      type: object
      required: [type, contentIndex]
      properties:
        type: { type: string, enum: [toolcall_start] }
        contentIndex: { type: integer }
        id: { type: string }
        toolName: { type: string }
    ToolCallEnd:
      type: object
      required: [type, contentIndex, toolCall]
      properties:
        type: { type: string, enum: [toolcall_end] }
        contentIndex: { type: integer }
        toolCall: { $ref: "#/components/schemas/ToolCallBlock" }
    CompactionCause:
      type: string
      enum: [manual, threshold, overflow]

    Command:
      description: An RPC command. rpc.md says what each does. An `id` is allowed, and not used.
      oneOf:
        - $ref: "#/components/schemas/PromptCommand"
        - $ref: "#/components/schemas/QueueCommand"
        - $ref: "#/components/schemas/InputCommand"
        - $ref: "#/components/schemas/EditInputCommand"
        - $ref: "#/components/schemas/ClearQueueCommand"
        - $ref: "#/components/schemas/AbortCommand"
        - $ref: "#/components/schemas/CompactCommand"
        - $ref: "#/components/schemas/BackgroundCommand"
        - $ref: "#/components/schemas/CancelCallCommand"
        - $ref: "#/components/schemas/AnswerCallCommand"
        - $ref: "#/components/schemas/PreviewCallCommand"
        - $ref: "#/components/schemas/AsideCommand"
        - $ref: "#/components/schemas/ModeCommand"
        - $ref: "#/components/schemas/NameCommand"
        - $ref: "#/components/schemas/EntriesCommand"
        - $ref: "#/components/schemas/PlainCommand"
      discriminator:
        propertyName: type
        mapping:
          prompt: "#/components/schemas/PromptCommand"
          steer: "#/components/schemas/QueueCommand"
          follow_up: "#/components/schemas/QueueCommand"
          get_input: "#/components/schemas/InputCommand"
          remove_input: "#/components/schemas/InputCommand"
          take_back_input: "#/components/schemas/InputCommand"
          edit_input: "#/components/schemas/EditInputCommand"
          clear_queue: "#/components/schemas/ClearQueueCommand"
          abort: "#/components/schemas/AbortCommand"
          compact: "#/components/schemas/CompactCommand"
          background: "#/components/schemas/BackgroundCommand"
          cancel_call: "#/components/schemas/CancelCallCommand"
          answer_call: "#/components/schemas/AnswerCallCommand"
          preview_call: "#/components/schemas/PreviewCallCommand"
          aside: "#/components/schemas/AsideCommand"
          set_steering_mode: "#/components/schemas/ModeCommand"
          set_follow_up_mode: "#/components/schemas/ModeCommand"
          set_session_name: "#/components/schemas/NameCommand"
          get_entries: "#/components/schemas/EntriesCommand"
          abort_retry: "#/components/schemas/PlainCommand"
          pause: "#/components/schemas/PlainCommand"
          resume: "#/components/schemas/PlainCommand"
          get_queue: "#/components/schemas/PlainCommand"
          get_calls: "#/components/schemas/PlainCommand"
          get_children: "#/components/schemas/PlainCommand"
          get_state: "#/components/schemas/PlainCommand"
          get_messages: "#/components/schemas/EntriesCommand"
          get_last_assistant_text: "#/components/schemas/PlainCommand"
          get_tree: "#/components/schemas/PlainCommand"
          get_session_stats: "#/components/schemas/PlainCommand"
          get_commands: "#/components/schemas/PlainCommand"
    PromptCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [prompt] }
        message: { type: string }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        inputId: { type: string }
        source: { type: string }
        streamingBehavior: { $ref: "#/components/schemas/Behavior" }
        meta: { description: Any JSON value. }
        fromAgent: { type: boolean, description: "One of the session's own calls sent it, so it is only text and resets no limit." }
    QueueCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [steer, follow_up] }
        message: { type: string }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        inputId: { type: string }
        source: { type: string }
        meta: { description: Any JSON value. }
        fromAgent: { type: boolean, description: "One of the session's own calls sent it, so it is only text and resets no limit." }
    InputCommand:
      description: >-
        take_back_input is remove_input for an input whose request may still be on its way. If the session does not know the id yet, it lists no input,
        and stores the id as returned, with no content. The request is then refused as a conflict. Only HTTP has it.
      type: object
      required: [type, inputId]
      properties:
        type: { type: string, enum: [get_input, remove_input, take_back_input] }
        inputId: { type: string }
    EditInputCommand:
      type: object
      required: [type, inputId]
      properties:
        type: { type: string, enum: [edit_input] }
        inputId: { type: string }
        message: { type: string }
        images: { $ref: "#/components/schemas/Images" }
        files: { $ref: "#/components/schemas/Files" }
        behavior: { $ref: "#/components/schemas/Behavior" }
        before: { type: string }
    ClearQueueCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [clear_queue] }
        queue: { $ref: "#/components/schemas/Queue" }
    AbortCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [abort] }
        clearQueue: { type: boolean, description: With it the result is Cleared. }
    CompactCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [compact] }
        customInstructions: { type: string }
    BackgroundCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [background] }
        toolCallId: { type: string }
        detach: { type: boolean }
    CancelCallCommand:
      type: object
      required: [type, toolCallId]
      properties:
        type: { type: string, enum: [cancel_call] }
        toolCallId: { type: string }
    AnswerCallCommand:
      description: It has the fields of an Answer.
      type: object
      required: [type, toolCallId]
      properties:
        type: { type: string, enum: [answer_call] }
        toolCallId: { type: string }
        allow: { type: boolean }
        reason: { type: string }
        content: { $ref: "#/components/schemas/Content" }
        details: { description: Any JSON value. }
        isError: { type: boolean }
        final: { type: boolean }
        by: { type: string }
    PreviewCallCommand:
      type: object
      required: [type, toolCallId]
      properties:
        type: { type: string, enum: [preview_call] }
        toolCallId: { type: string, description: "That of a call that asks, as this session lists it." }
    AsideCommand:
      type: object
      required: [type, message]
      properties:
        type: { type: string, enum: [aside] }
        message: { type: string }
    ModeCommand:
      type: object
      required: [type, mode]
      properties:
        type: { type: string, enum: [set_steering_mode, set_follow_up_mode] }
        mode: { $ref: "#/components/schemas/QueueMode" }
    NameCommand:
      type: object
      required: [type, name]
      properties:
        type: { type: string, enum: [set_session_name] }
        name: { type: string }
    EntriesCommand:
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [get_entries, get_messages] }
        first: { type: integer, minimum: 0, description: "At most so many, from the start or from `since`." }
        last: { type: integer, minimum: 0, description: "At most so many, back from the end or from `before`. Not with `first`." }
        since: { type: string, description: The id of the entry after which to begin. }
        before: { type: string, description: The id of the entry before which to end. }
    PlainCommand:
      description: A command with no other field.
      type: object
      required: [type]
      properties:
        type: { type: string, enum: [abort_retry, pause, resume, get_queue, get_calls, get_children, get_state, get_last_assistant_text, get_tree, get_session_stats, get_commands] }
    CommandResult:
      description: The command decides which it is. x-commands lists those that each answers.
      anyOf:
        - { $ref: "#/components/schemas/Receipt" }
        - { $ref: "#/components/schemas/Inputs" }
        - { $ref: "#/components/schemas/Cleared" }
        - { $ref: "#/components/schemas/Compacted" }
        - { $ref: "#/components/schemas/Calls" }
        - { $ref: "#/components/schemas/Children" }
        - { $ref: "#/components/schemas/Answered" }
        - { $ref: "#/components/schemas/Preview" }
        - { $ref: "#/components/schemas/Aside" }
        - { $ref: "#/components/schemas/State" }
        - { $ref: "#/components/schemas/Messages" }
        - { $ref: "#/components/schemas/LastText" }
        - { $ref: "#/components/schemas/Entries" }
        - { $ref: "#/components/schemas/Tree" }
        - { $ref: "#/components/schemas/Stats" }
        - { $ref: "#/components/schemas/SlashCommands" }
        - { $ref: "#/components/schemas/Empty" }
      x-commands:
        Receipt: [prompt, steer, follow_up]
        Inputs: [get_queue, get_input, edit_input, remove_input, take_back_input]
        Cleared: [clear_queue, abort]
        Compacted: [compact]
        Calls: [get_calls, background]
        Children: [get_children]
        Answered: [answer_call]
        Preview: [preview_call]
        Aside: [aside]
        State: [get_state]
        Messages: [get_messages]
        LastText: [get_last_assistant_text]
        Entries: [get_entries]
        Tree: [get_tree]
        Stats: [get_session_stats]
        SlashCommands: [get_commands]
        Empty: [abort, abort_retry, pause, resume, cancel_call, set_steering_mode, set_follow_up_mode, set_session_name]
    Empty: { type: object, properties: {}, x-go-type: "struct{}" }
    Compacted:
      type: object
      required: [summary, firstKeptEntryId, tokensBefore, estimatedTokensAfter, usage, details]
      properties:
        summary: { type: string }
        firstKeptEntryId: { type: string }
        tokensBefore: { type: integer }
        estimatedTokensAfter: { type: integer }
        usage: { $ref: "#/components/schemas/Usage" }
        details: { $ref: "#/components/schemas/Empty" }
    Preview:
      description: What a call would do to its file, were it allowed now. It is empty if the call changes none.
      type: object
      properties:
        diff: { type: string, description: "As an edit's details.diff: each line has a sign or a space, and its number." }
        error: { type: string, description: Why there is no diff. }
    Aside:
      type: object
      required: [text, usage]
      properties:
        text: { type: string }
        incomplete: { type: string, enum: [length, toolUse], description: "Why the text is no whole answer: it was cut off, or the model wanted a tool." }
        usage: { $ref: "#/components/schemas/Usage" }
    LastText:
      type: object
      required: [text]
      properties:
        text: { type: [string, "null"] }
    SlashCommands:
      type: object
      required: [commands]
      properties:
        commands: { type: array, items: { $ref: "#/components/schemas/SlashCommand" } }
    SlashCommand:
      type: object
      required: [name, source, sourceInfo]
      properties:
        name: { type: string }
        description: { type: string }
        source: { type: string, enum: [extension, prompt, skill] }
        sourceInfo: { $ref: "#/components/schemas/SourceInfo" }
    SourceInfo:
      type: object
      required: [path, source, scope, origin]
      properties:
        path: { type: string }
        source: { type: string }
        scope: { type: string }
        origin: { type: string }
    Entries:
      type: object
      required: [entries, leafId]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/Entry" } }
        leafId: { type: [string, "null"] }
        page: { $ref: "#/components/schemas/Page" }
    Page:
      description: Where a page lies in the whole list. It is there if `first`, `last` or `before` was given.
      type: object
      required: [older, newer]
      properties:
        firstId: { type: string, description: The entry of its first item. Give it as `before` for older ones. }
        lastId: { type: string, description: The entry of its last item. Give it as `since` for newer ones. }
        older: { type: integer, description: How many items come before the page. }
        newer: { type: integer, description: How many come after it. }
    Tree:
      type: object
      required: [tree, leafId]
      properties:
        tree: { type: array, items: { $ref: "#/components/schemas/TreeNode" } }
        leafId: { type: [string, "null"] }
    TreeNode:
      type: object
      required: [entry, children]
      properties:
        entry: { $ref: "#/components/schemas/Entry" }
        label: { type: string }
        labelTimestamp: { type: string }
        children: { type: array, items: { $ref: "#/components/schemas/TreeNode" } }
    Entry:
      description: A line of the session file. sessions.md says which fields each type has; other programs may write their own.
      type: object
      required: [type, id, parentId, timestamp]
      properties:
        type: { type: string }
        id: { type: string }
        parentId: { type: [string, "null"] }
        timestamp: { type: string }
        message: { $ref: "#/components/schemas/Message" }
        midturn: { $ref: "#/components/schemas/Origin" }
        customType: { type: string }
        data: { description: "Any JSON value, as the customType defines it." }
        content: { $ref: "#/components/schemas/Content" }
        display: { type: boolean }
        details: { description: Any JSON value. }
        summary: { type: string }
        firstKeptEntryId: { type: string }
        firstKeptEntryIndex: { type: integer }
        tokensBefore: { type: integer }
        fromId: { type: [string, "null"] }
        usage: { $ref: "#/components/schemas/Usage" }
        kind: { type: string }
        provider: { type: string }
        model: { type: string }
        modelId: { type: string }
        thinkingLevel: { $ref: "#/components/schemas/ThinkingLevel" }
        name: { type: string }
        label: { type: string }
        targetId: { type: string }
        replacement: { anyOf: [{ $ref: "#/components/schemas/Replacement" }, { type: "null" }] }
    Origin:
      description: How the input that a message delivers was sent.
      type: object
      properties:
        fingerprint: { type: string, description: It stands for content that was not stored as it came. }
        usage: { type: string, enum: [partial, refused], description: "Of a request whose stream was cut, or that no provider took." }
        estimate: { type: number, description: "What a request may have cost beyond its usage, in dollars." }
        note: { type: string, description: What a hook has the model told before the input. }
        behavior: { $ref: "#/components/schemas/Behavior" }
        typed: { type: string }
        typedImages: { $ref: "#/components/schemas/Blocks" }
        typedFiles: { $ref: "#/components/schemas/Files" }
        source: { type: string }
        meta: { description: Any JSON value. }
        fromAgent: { type: boolean }
        fromParent: { type: boolean, description: A sub-agent's parent sent it. }
        unrun: { type: array, items: { type: string }, description: "Of a reply that was cut short, the tools whose calls it lost." }
        delegating: { type: array, items: { type: string }, description: "Of a reply, the calls that go to sub-agents." }
    Replacement:
      type: object
      required: [content]
      properties:
        content: { $ref: "#/components/schemas/Content" }

    MarkdownTexts:
      type: object
      additionalProperties: false
      required: [texts]
      properties:
        texts: { type: array, maxItems: 1000, items: { type: string } }
    MarkdownDocuments:
      type: object
      required: [documents]
      properties:
        documents: { type: array, items: { type: array, items: { $ref: "#/components/schemas/MarkdownNode" } } }
    MarkdownNode:
      description: Raw HTML is text, and an image is a link. A text that is too long or too deep is one pre.
      type: object
      required: [tag]
      properties:
        tag: { $ref: "#/components/schemas/MarkdownTag" }
        text: { type: string, description: "Of text, code, and the children of a pre. It is plain: entities and escapes are resolved." }
        children: { type: array, items: { $ref: "#/components/schemas/MarkdownNode" } }
        href: { type: string, description: "Of an a: an absolute http, https or mailto URL. Any other target is shown as text." }
        start: { type: integer, description: Of an ol. }
        language: { type: string, description: "Of a pre, as it was written." }
        align: { type: string, enum: [left, center, right], description: Of a th or a td. }
        checked: { type: boolean, description: Of an li that is a task. }
    MarkdownTag:
      description: That of the HTML element, or text. Those from keyword on are pieces of a pre.
      type: string
      enum: [text, p, h1, h2, h3, h4, h5, h6, blockquote, ul, ol, li, pre, code, em, strong, del, a, br, hr, table, thead, tbody, tr, th, td,
        keyword, string, comment, number, added, removed]
    Refusal:
      type: object
      required: [code, error]
      properties:
        error: { type: string, description: "The cause and the fix, for a person." }
        inputs: { $ref: "#/components/schemas/InputList", description: Only from a deletion that failed after it had handed these back. }
        code: { $ref: "#/components/schemas/RefusalCode" }
    RefusalCode:
      description: |
        rpc.md explains those that RPC has too. The others:

        - `unauthorized`: the token is missing or wrong.
        - `forbidden`: a foreign Origin, a browser that asks for a link, a folder outside the root, or a field that a Go host does not allow.
          The server's own origin is the one that it was reached at: under any name for a browser that signs in, and
          as localhost or an IP address for a page that sends the server's token.
        - `wrong_method`: the route does not take it.
        - `too_slow`: the request took over a minute to arrive, or a large body stalled for 10 seconds. Headers may take 5 seconds.
        - `locked`: another midturn has the session's file open.
        - `failed`: such as a damaged file, or an extension that does not start.
        - `too_many_sessions`: every session in memory is in use.
        - `closed`: the server is shutting down, or cannot reach its logins. Send it again.
      type: string
      enum:
        [invalid, unauthorized, forbidden, not_found, wrong_method, too_slow, busy, conflict, not_queued, not_open, locked,
         too_large, not_queueable, handled, refused, queue_full, too_many_jobs, limit, failed, too_many_sessions, closed, outcome_unknown, storage]
      x-statuses:
        "400": [invalid]
        "401": [unauthorized]
        "403": [forbidden]
        "404": [not_found]
        "405": [wrong_method]
        "408": [too_slow]
        "409": [busy, conflict, not_queued, not_open, locked]
        "413": [too_large]
        "422": [not_queueable, handled, refused]
        "429": [queue_full, too_many_jobs, limit]
        "500": [failed]
        "503": [too_many_sessions, closed, outcome_unknown]
        "507": [storage]
