openapi: 3.1.0
info:
  title: donelog
  version: '1'
  description: |
    HTTP/1.1 on the Unix socket `donelog.sock` in the store. Queries are form-encoded, so `+` is a space.
    An unknown parameter or field is refused.

    Through `donelog serve`, each request needs a token that has one of the operation's `x-scopes`. An operation
    without any is only on the socket.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://localhost
security: [{}, {token: []}]

paths:
  /v1/events:
    post:
      operationId: append
      tags: [log]
      x-scopes: [append, admin]
      summary: 'Append one CloudEvent, or a batch as a whole'
      description: |
        In binary mode each attribute is a `ce-` header, which is percent-decoded if it can have been encoded.
        The body is the data, and a compressed one is refused. JSON is kept as
        `data`, UTF-8 text and XML as a string, and the rest as `data_base64`. A body with no content type, or
        curl's default, is JSON if it parses. With no mode's content type or headers, an object is one event and an
        array a batch.
      parameters:
        - {name: expect, in: query, schema: {type: array, items: {type: string}}, description: 'VERSION for the events'' one stream, or STREAM@VERSION. 0 means a new stream'}
        - {name: unless, in: query, schema: {type: string}, description: 'A JSON array of Alternative. The append fails if a record after `after` matches one'}
        - {name: after, in: query, schema: {$ref: '#/components/schemas/Position', default: 0}, description: The Donelog-Through of a read of that query}
        - {name: Ce-Specversion, in: header, schema: {type: string}, description: Binary mode}
        - {name: Ce-Id, in: header, schema: {type: string}, description: Binary mode}
        - {name: Ce-Source, in: header, schema: {type: string}, description: Binary mode}
        - {name: Ce-Type, in: header, schema: {type: string}, description: Binary mode}
        - {name: Ce-Subject, in: header, schema: {type: string}, description: Binary mode}
        - {name: Ce-Time, in: header, schema: {type: string}, description: Binary mode}
      requestBody:
        content:
          application/cloudevents+json:
            schema: {$ref: '#/components/schemas/Event'}
          application/cloudevents-batch+json:
            schema: {type: array, items: {$ref: '#/components/schemas/Event'}}
          '*/*': {}
      responses:
        '200':
          description: Every event was in the log already. `expect` and `unless` were not checked
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Receipts'}
        '201':
          description: Synced to disk
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Receipts'}
        '400': {$ref: '#/components/responses/Invalid'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}
    get:
      operationId: read
      tags: [log]
      x-scopes: [read, admin]
      summary: 'Read records, or follow the log'
      description: |
        Bounds are inclusive. It follows under `Accept: text/event-stream`.
      parameters:
        - {name: stream, in: query, schema: {$ref: '#/components/schemas/Name'}}
        - {name: type, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Name'}}, description: 'Shell globs, of which one must match'}
        - {name: stream_prefix, in: query, schema: {type: string}, description: Only streams whose names start so}
        - {name: tag, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Name'}}, description: Tags that the event must all have}
        - {name: query, in: query, schema: {type: string}, description: 'A JSON array of Alternative, of which one must match too'}
        - {name: from, in: query, schema: {$ref: '#/components/schemas/Position', default: 1}}
        - {name: after, in: query, schema: {$ref: '#/components/schemas/Bookmark'}, description: 'Start after this record, and answer 409 unless the log has it'}
        - {name: to, in: query, schema: {$ref: '#/components/schemas/Position'}}
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}, description: Of the commit}
        - {name: until, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Of the commit, through all of its last digit'}
        - {name: corrected, in: query, schema: {type: boolean}, description: 'Give the time of the commit as `recorded`, where a clock that was ahead makes them differ. Such lines prove nothing'}
        - {name: archive, in: query, schema: {enum: [required, optional, none]}, description: 'What an archived record is read as. With `required`, the default, a missing file ends the read there with 404. With `optional` its remnant stands in, and with `none` always'}
        - {name: last, in: query, schema: {type: integer, minimum: 0}, description: Only the newest so many of those that match}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: 'End after so many. A stream that is resumed counts those before its `Last-Event-ID`, and is refused if it has `last` too'}
        - {name: from_version, in: query, schema: {type: integer, minimum: 0}, description: Within `stream`}
        - {name: to_version, in: query, schema: {type: integer, minimum: 0}, description: Within `stream`}
        - {name: order, in: query, schema: {enum: [asc, desc], default: asc}, description: An event stream can only ascend}
        - {name: keep_alive, in: query, schema: {$ref: '#/components/schemas/Duration', default: 15s}, description: The silence after which an event stream carries a comment}
        - {name: Last-Event-ID, in: header, schema: {$ref: '#/components/schemas/Bookmark'}, description: 'As `after`, which it overrides along with `last`'}
      responses:
        '200':
          description: The records that match. A body that fails part-way is left unfinished
          headers:
            Donelog-Through:
              description: Of JSON Lines, the position through which the read looks. If `limit` cuts later matches off, that of the last record given
              schema: {$ref: '#/components/schemas/Position'}
            Donelog-Hint:
              description: Set if a stream that was asked for ends in `*` and has no record
              schema: {type: string}
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/Record', description: Each line}
            text/event-stream:
              schema: {$ref: '#/components/schemas/Record', description: 'The data of each unnamed event, whose id is a Bookmark'}
        '204':
          description: The bounds leave nothing more to follow
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/streams:
    get:
      operationId: listStreams
      tags: [log]
      x-scopes: [read, admin]
      summary: List the streams
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
        - {name: after, in: query, schema: {type: string}, description: The last name of the page before}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        '200':
          description: A page, in the order of the names' bytes. One that is not full is the last
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [stream, version]
                  properties:
                    stream: {$ref: '#/components/schemas/Name'}
                    version: {type: integer, minimum: 1}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/types:
    get:
      operationId: listTypes
      tags: [log]
      x-scopes: [read, admin]
      summary: List the types of events
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
        - {name: after, in: query, schema: {type: string}, description: The last name of the page before}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        '200':
          description: A page, in the order of the names' bytes. One that is not full is the last
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [type, count]
                  properties:
                    type: {$ref: '#/components/schemas/Name'}
                    count: {type: integer, minimum: 1}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/imports:
    post:
      operationId: import
      tags: [log]
      x-scopes: [append, admin]
      summary: 'Append CloudEvents in order, each on its own, with one sync'
      requestBody:
        required: true
        content:
          application/x-ndjson:
            schema: {$ref: '#/components/schemas/Event', description: 'Each of up to 10,000 lines. Blank ones are passed over'}
      responses:
        '200':
          description: All but the rejected lines are synced
          content:
            application/json:
              schema:
                type: object
                required: [added, duplicates, rejected]
                properties:
                  added: {type: integer, minimum: 0}
                  duplicates: {type: integer, minimum: 0}
                  rejected: {type: array, items: {$ref: '#/components/schemas/RejectedLine'}}
                  spans: {$ref: '#/components/schemas/Spans', description: 'Where the events of the other lines are, in the order of the lines'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/imports/shared:
    post:
      operationId: sharedRows
      tags: [log]
      x-scopes: [append, admin]
      summary: 'Count, or add, the rows of a file that were taken for those of another'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [spans]
              properties:
                spans: {$ref: '#/components/schemas/Spans', description: Those that the imports of the file returned}
                add: {type: boolean, default: false}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - type: object
                    required: [result]
                    properties:
                      result:
                        type: object
                        required: [shared, added]
                        properties:
                          shared: {type: integer, minimum: 0, description: Rows that still have no event of their own}
                          added: {type: integer, minimum: 0}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/head:
    get:
      operationId: head
      tags: [log]
      x-scopes: [read, admin]
      summary: The newest position
      responses:
        '200':
          description: 0 if the log is empty
          content:
            application/json:
              schema:
                type: object
                required: [head]
                properties:
                  head: {$ref: '#/components/schemas/Position'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/wait:
    get:
      operationId: wait
      tags: [log]
      x-scopes: [read, admin]
      summary: Block until a later record matches
      parameters:
        - {name: stream, in: query, schema: {$ref: '#/components/schemas/Name'}}
        - {name: type, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Name'}}, description: 'Shell globs, of which one must match'}
        - {name: stream_prefix, in: query, schema: {type: string}, description: Only streams whose names start so}
        - {name: tag, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Name'}}, description: Tags that the event must all have}
        - {name: query, in: query, schema: {type: string}, description: 'A JSON array of Alternative, of which one must match too'}
        - {name: after, in: query, schema: {$ref: '#/components/schemas/Position'}, description: 'By default, the head'}
        - {name: timeout, in: query, schema: {$ref: '#/components/schemas/Duration', default: 30s}}
      responses:
        '200':
          description: 'One matches, or the time is up'
          content:
            application/json:
              schema:
                type: object
                required: [matched, after]
                properties:
                  matched: {type: boolean}
                  after: {$ref: '#/components/schemas/Position', description: For the next wait}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/relay/trail:
    post:
      operationId: relayTrail
      tags: [relay]
      summary: Messages of the stream that the store has read, newest first
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [sequence, stamp]
                  properties:
                    sequence: {type: integer, minimum: 0}
                    stamp: {type: integer, description: When the server stored it in nanoseconds}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/relay/rewind:
    post:
      operationId: relayRewind
      tags: [relay]
      summary: Go back to a message of the trail, and forget what was seen since
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sequence]
              properties:
                sequence: {type: integer, minimum: 0}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/relay/take:
    post:
      operationId: relayTake
      tags: [relay]
      summary: The oldest records that the store has not seen in the stream
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [room]
              properties:
                room: {type: integer, minimum: 1, description: The most bytes}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [events, spans, head, refills, parked, due]
                properties:
                  events: {type: [array, 'null'], description: A CloudEvents batch}
                  spans: {$ref: '#/components/schemas/Spans'}
                  head: {$ref: '#/components/schemas/Position'}
                  refills: {type: [integer, 'null'], description: The stream lost messages after this one}
                  parked: {type: integer, minimum: 0}
                  due: {type: array, items: {type: integer}, description: Messages to read again}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/relay/receive:
    post:
      operationId: relayReceive
      tags: [relay]
      summary: Append other stores' events, and move the store's place in the stream
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              description: 'A line `{"arrivals":{"after":0,"messages":[{"mark":…}]},"sizes":[…]}`, then the bytes of each message'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [added, parked]
                properties:
                  added: {type: integer, minimum: 0}
                  parked: {type: integer, minimum: 0}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/relay/wait:
    post:
      operationId: relayWait
      tags: [relay]
      summary: Block until there is a record after `head`, or something parked is retried
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                head: {$ref: '#/components/schemas/Position'}
                timeout: {$ref: '#/components/schemas/Duration'}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [news]
                properties:
                  news: {type: boolean}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/cursors:
    get:
      operationId: listCursors
      tags: [cursors]
      x-scopes: [read, admin]
      summary: List the cursors
      responses:
        '200':
          description: 'The built-in subscribers, then the others by name'
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Cursor'}}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}:
    put:
      operationId: openCursor
      tags: [cursors]
      x-scopes: [read, admin]
      summary: 'Create a cursor, unless it exists'
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                filter: {$ref: '#/components/schemas/Filter', description: 409 if the cursor exists with another}
                from: {$ref: '#/components/schemas/Position', default: 1, description: The first record of a new cursor}
                creator: {type: string, description: 'The token that is to have a new cursor. Through `donelog serve`, always the caller''s'}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: dropCursor
      tags: [cursors]
      x-scopes: [read, admin]
      summary: Forget a cursor and its parked records
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/fetch:
    post:
      operationId: fetch
      tags: [cursors]
      x-scopes: [read, admin]
      summary: 'Take or renew the lease, and get the records that are due'
      description: |
        Until they are settled, a later fetch gives the same records. Receipts and leases outlast the owner.
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [holder]
              properties:
                holder: {$ref: '#/components/schemas/Name', description: 'Any name that no other watcher uses. `donelog:lock` is kept for `subscribe`'}
                lease: {$ref: '#/components/schemas/Duration', default: 60s}
                shared: {type: boolean, description: 'Work beside other holders that say so. A delivery then has one stream, which is yours for the lease'}
                wait: {$ref: '#/components/schemas/Duration', default: 0s, description: For how long to block while nothing is due}
                limit: {type: integer, minimum: 0, default: 1}
                to: {$ref: '#/components/schemas/Position', description: Leave later records alone}
                filter: {$ref: '#/components/schemas/Filter', description: 409 unless the cursor has this one}
      responses:
        '200':
          description: As soon as a record is due, or with none after `wait`
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Delivery'}
            application/x-ndjson:
              schema:
                description: Under this `Accept`, a delivery without `records`, then a line for each
                oneOf: [{$ref: '#/components/schemas/Delivery'}, {$ref: '#/components/schemas/Record'}]
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/ack:
    post:
      operationId: ack
      tags: [cursors]
      x-scopes: [read, admin]
      summary: Settle a delivery as handled
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [receipt]
              properties:
                receipt: {type: string}
                position: {$ref: '#/components/schemas/Position', description: 'The last record that was handled. By default, the delivery''s last'}
      responses:
        '200':
          description: The records after `position` come again
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Settled'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/nack:
    post:
      operationId: nack
      tags: [cursors]
      x-scopes: [read, admin]
      summary: Settle a delivery with a failure
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [receipt]
              properties:
                receipt: {type: string}
                position: {$ref: '#/components/schemas/Position', description: 'The record that failed. By default, the delivery''s first'}
                error: {type: string}
                retries: {type: integer, minimum: 0, default: 8, description: 'Tries after the first, before the record is parked'}
                backoff: {$ref: '#/components/schemas/Duration', default: 1s, description: 'It doubles with each failure, up to 10m. A longer one stays as it is'}
                until: {$ref: '#/components/schemas/Time', description: 'The record has not failed, but is put off until then'}
      responses:
        '200':
          description: 'The records before `position` count as handled, and those after it come again'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Settled'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/release:
    post:
      operationId: release
      tags: [cursors]
      x-scopes: [read, admin]
      summary: 'End the lease, if the holder has it'
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [holder]
              properties:
                holder: {$ref: '#/components/schemas/Name'}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/parked:
    get:
      operationId: listParked
      tags: [cursors]
      x-scopes: [read, admin]
      summary: List parked records
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
        - {name: after, in: query, schema: {$ref: '#/components/schemas/Position'}}
        - {name: limit, in: query, schema: {type: integer, maximum: 1000, default: 1000}}
      responses:
        '200':
          description: By position
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Parked'}}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/retry:
    post:
      operationId: retry
      tags: [cursors]
      x-scopes: [read, admin]
      summary: Make parked records due
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                positions: {type: array, items: {$ref: '#/components/schemas/Position'}, description: 'By default, all'}
      responses:
        '200':
          description: How many
          content:
            application/json:
              schema:
                type: object
                required: [retried]
                properties:
                  retried: {type: integer, minimum: 0}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/cursors/{name}/seek:
    post:
      operationId: seek
      tags: [cursors]
      x-scopes: [read, admin]
      summary: Move a cursor
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [position]
              properties:
                position: {$ref: '#/components/schemas/Position', description: The next record}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks:
    get:
      operationId: listTasks
      tags: [tasks]
      x-scopes: [read, collector, admin]
      summary: List tasks by name
      parameters:
        - {name: task, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Name'}}, description: 'Only these, in this order'}
        - {name: inbox, in: query, schema: {type: boolean}, description: 'Only those with an open ending, failures first'}
        - {name: skip_adopted, in: query, schema: {type: boolean}, description: Leave out of the inbox those whose open endings are all adopted}
        - {name: state, in: query, schema: {$ref: '#/components/schemas/State'}}
        - {name: after, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 1000}}
        - {name: endings, in: query, schema: {type: integer, minimum: 0}, description: 'Of each task, list only the oldest so many open endings and the newest few'}
        - {name: as_of, in: query, schema: {type: string}, description: 'Answer as the log stood at this position or time. For later pages, give `head`'}
        - {name: team, in: query, schema: {type: array, items: {type: string}}, description: 'Only these teams'', in any letter case'}
        - {name: group, in: query, schema: {type: string}, description: Only the members of this fan-out}
        - {name: brief, in: query, schema: {type: boolean}, description: 'Leave out titles, directories, data and output'}
      responses:
        '200':
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [tasks, missing, next, head]
                properties:
                  tasks: {type: array, items: {$ref: '#/components/schemas/Status'}}
                  missing: {type: array, items: {type: string}, description: Named tasks that the log does not know}
                  next: {type: [string, 'null'], description: The `after` of the next page. Even an empty page may have one}
                  head: {$ref: '#/components/schemas/Position'}
                  has_schedules: {type: boolean, description: Some dispatch has had a schedule id}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}:
    get:
      operationId: getTask
      tags: [tasks]
      x-scopes: [read, collector, admin]
      summary: One task
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
        - {name: as_of, in: query, schema: {type: string}, description: 'Answer as the log stood at this position or time. For later pages, give `head`'}
      responses:
        '200':
          description: Its state and open endings
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/history:
    get:
      operationId: history
      tags: [tasks]
      x-scopes: [read, collector, admin]
      summary: 'A task''s last 1,000 steps, in words'
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      responses:
        '200':
          description: Oldest first. An unknown task has none
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Step'}}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/summary:
    get:
      operationId: summary
      tags: [tasks]
      x-scopes: [read, collector, admin]
      summary: The inbox in counts
      parameters:
        - {name: team, in: query, schema: {type: array, items: {type: string}}, description: 'Only these teams'', in any letter case'}
      responses:
        '200':
          description: The counts
          content:
            application/json:
              schema:
                type: object
                required: [tasks, adopted, unsent, open, oldest, head]
                properties:
                  tasks: {type: integer, minimum: 0}
                  adopted: {type: integer, minimum: 0, description: 'Of those, the tasks whose open endings are all adopted'}
                  unsent: {type: integer, minimum: 0, description: Endings that wait on a runner}
                  open: {type: array, items: {$ref: '#/components/schemas/PickupCount'}}
                  oldest: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]}
                  retry_at: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}], description: The end of the backoff that failed wakes share}
                  role: {$ref: '#/components/schemas/Role'}
                  head: {$ref: '#/components/schemas/Position'}
                  has_schedules: {type: boolean, description: Some dispatch has had a schedule id}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/start:
    post:
      operationId: start
      tags: [tasks]
      x-scopes: [executor, admin]
      summary: Open the next attempt
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                team: {type: string}
                schedule_id: {type: string}
                process: {$ref: '#/components/schemas/Process'}
                deadline: {$ref: '#/components/schemas/Duration', description: From now}
                wake: {type: boolean, default: true, description: 'If not, no ending of the attempt wakes anybody'}
                chain: {type: integer, minimum: 0, description: 'For a run of the sender itself, one more than the `chain` of its wake'}
                group: {type: string, description: Its fan-out}
                idle: {$ref: '#/components/schemas/Duration', description: The silence that raises an alert}
                title: {type: string}
                directory: {type: string}
                log: {type: string, description: The absolute path of a file that the executor prints to}
                masks: {type: string, description: 'Hashes of the executor''s secrets, to mask in its output. They are not recorded'}
                is_run: {type: boolean, description: 'Its process is `donelog run`'}
      responses:
        '200':
          description: The attempt
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Running'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/attach:
    post:
      operationId: attach
      tags: [tasks]
      summary: 'Add a process to an attempt, which dies once all of its processes are gone'
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [process]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                attempt: {type: integer, minimum: 0, description: 'By default, the latest'}
                process: {$ref: '#/components/schemas/Process'}
                launched: {type: boolean, description: 'By `donelog run`, so that a cancellation ends it'}
                masks: {type: string, description: 'Hashes of the executor''s secrets, to mask in its output. They are not recorded'}
      responses:
        '200':
          description: The attempt
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Running'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/exit:
    post:
      operationId: exit
      tags: [tasks]
      x-scopes: [executor, admin]
      summary: 'End an attempt, unless it has an ending'
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [attempt]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                attempt: {type: integer, minimum: 0}
                state: {enum: [died, done, failed], default: died}
                reason: {type: string}
                processes: {type: integer, minimum: 0, description: It counts only while the attempt has just so many}
                output: {$ref: '#/components/schemas/Output', description: 'What the executor printed last, where the owner cannot see that. 4 KiB of each is kept'}
      responses:
        '200':
          description: A duplicate if it had one
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Finished'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/finish:
    post:
      operationId: finish
      tags: [tasks]
      x-scopes: [executor, admin]
      summary: Record a result and its ending
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [state]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                state: {enum: [done, failed, blocked, escalated]}
                reason: {type: string}
                report: {type: string}
                data: {}
                attempt: {type: integer, minimum: 0, description: 'By default, the latest'}
                wake: {type: boolean, default: true}
                schedule_id: {type: string, description: It counts if the attempt's start had none}
                time: {$ref: '#/components/schemas/Time', description: 'When it was asked for, if not now'}
                outlived_run: {type: boolean, description: '`attempt` is that of a `run` that is gone. While a newer attempt runs, the ending is no repeat'}
                team: {type: string, description: It counts if the start named none}
                directory: {type: string, description: It counts if there was no start}
                masks: {type: string, description: 'Hashes of the executor''s secrets, to mask in its output. They are not recorded'}
                output: {$ref: '#/components/schemas/Output', description: 'What the executor printed last, where the owner cannot see that. 4 KiB of each is kept'}
      responses:
        '200':
          description: Synced to disk
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Finished'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/beat:
    post:
      operationId: beat
      tags: [tasks]
      x-scopes: [executor, admin]
      summary: 'Give a sign of life, which is not recorded'
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                attempt: {type: integer, minimum: 0, description: 'By default, the latest'}
      responses:
        '200':
          description: The attempt
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Heard'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/observe:
    post:
      operationId: observe
      tags: [tasks]
      x-scopes: [executor, admin]
      summary: Say what a coding agent has been seen to do
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                seen: {enum: [working, turn_ended, question, api_error, closed, closed_by_user], default: working}
                text: {type: string, description: 'The last message, the question or the error'}
                attempt: {type: integer, minimum: 0, description: '0 means any that runs. Without it, one is started for the agent'}
                process: {$ref: '#/components/schemas/Process'}
                team: {type: string}
                directory: {type: string}
                time: {type: string, format: date-time, description: 'When it was seen. By default, now'}
      responses:
        '200':
          description: The task that it was taken to be about
          content:
            application/json:
              schema:
                type: object
                required: [task]
                properties:
                  task: {type: string}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/cancel:
    post:
      operationId: cancel
      tags: [tasks]
      summary: End an attempt as cancelled. The caller ends its processes
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                attempt: {type: integer, minimum: 0, description: 'By default, the latest'}
                reason: {type: string}
                wake: {type: boolean, default: true}
      responses:
        '200':
          description: A duplicate if it was cancelled before
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Cancelled'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/tasks/{task}/reopen:
    post:
      operationId: reopen
      tags: [tasks]
      summary: Open a new debt for a closed ending
      parameters:
        - {name: task, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [position]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                task: {$ref: '#/components/schemas/Name', description: As in the path}
                position: {$ref: '#/components/schemas/Position'}
                executor: {type: string, description: 'The task that the caller is working on, which is refused'}
      responses:
        '200':
          description: A duplicate if it is open
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OpenAgain'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/expectations:
    post:
      operationId: expect
      tags: [tasks]
      summary: Record that tasks should start
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [tasks]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                tasks: {type: array, items: {$ref: '#/components/schemas/Name'}}
                within: {$ref: '#/components/schemas/Duration', description: 'After this, one that has not started raises an alert'}
                team: {type: string}
                group: {type: string}
      responses:
        '200':
          description: One for each task
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Expected'}}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/activity:
    get:
      operationId: activity
      tags: [tasks]
      x-scopes: [read, collector, admin]
      summary: 'Starts, endings, wakes and acknowledgements by when they happened, which `stats` sums up'
      parameters:
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: until, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: after, in: query, schema: {type: string}}
      responses:
        '200':
          description: One page
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActivityPage'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/neglect:
    get:
      operationId: neglect
      tags: [tasks]
      summary: The tasks with an ending that has been open too long
      responses:
        '200':
          description: One for each collector in the settings
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Neglect'}}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/acks:
    post:
      operationId: acknowledge
      tags: [tasks]
      x-scopes: [collector, admin]
      summary: Clear debts
      description: |
        Give one of `tasks`, `wake` and `adopted`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                tasks: {type: array, items: {$ref: '#/components/schemas/AckTarget'}}
                wake: {type: string}
                adopted: {type: boolean, description: 'Of up to 1,000 tasks. Ask again until the answer is empty'}
                executor: {type: string, description: 'The task that the caller is working on, which is refused'}
                teams: {type: array, items: {type: string}, description: Only their endings}
                by: {type: string, description: Who acknowledges}
                note: {type: string}
      responses:
        '200':
          description: One for each task
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Acknowledged'}}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/requeues:
    post:
      operationId: requeue
      tags: [tasks]
      x-scopes: [collector, admin]
      summary: Make tasks' open endings owed again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [tasks]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                tasks: {type: array, items: {$ref: '#/components/schemas/Name'}}
                only: {type: array, items: {$ref: '#/components/schemas/Position'}, description: Exactly these endings of the tasks}
                executor: {type: string, description: 'The task that the caller is working on, which is refused'}
      responses:
        '200':
          description: One for each task
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Requeued'}}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/fleet:
    get:
      operationId: fleet
      tags: [fleet]
      summary: The fleet's members and its sender
      responses:
        '200': {$ref: '#/components/responses/Fleet'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/fleet/join:
    post:
      operationId: join
      tags: [fleet]
      summary: Record that this store is a member, unless it is one under that name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [fleet]
              properties:
                fleet: {$ref: '#/components/schemas/Name'}
                machine: {type: string, description: 'By default the name that it last joined under, or else the host''s'}
                dry_run: {type: boolean, description: Only refuse what would be refused}
      responses:
        '200': {$ref: '#/components/responses/Fleet'}
        '400': {$ref: '#/components/responses/Invalid'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/fleet/leave:
    post:
      operationId: leave
      tags: [fleet]
      summary: Leave the fleet, and make uncertain what another machine may have sent. It is refused while a relay runs
      responses:
        '200': {$ref: '#/components/responses/Fleet'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/fleet/caught-up:
    post:
      operationId: caughtUp
      tags: [fleet]
      summary: Say that the relay has appended all that precedes one of this store's events in the shared stream
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [source, id]
              properties:
                source: {type: string}
                id: {type: string}
      responses:
        '200':
          description: A claim that it covers has begun, or has given way
          content:
            application/json:
              schema: {type: object}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/fleet/sender:
    post:
      operationId: chooseSender
      tags: [fleet]
      summary: 'Hand the sending over, or claim it for this machine'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [machine]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                machine: {type: string, description: 'Its name, or its store''s id'}
                force: {type: boolean, description: Take over without a hand-over}
      responses:
        '200': {$ref: '#/components/responses/Fleet'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/files:
    post:
      operationId: ingest
      tags: [runner]
      summary: Report what a marker folder holds
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [files]
              properties:
                files: {type: array, items: {$ref: '#/components/schemas/File'}}
                dry_run: {type: boolean}
      responses:
        '200':
          description: One for each file
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Ingested'}}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/agenda:
    get:
      operationId: agenda
      tags: [runner]
      summary: What a pass has to do
      parameters:
        - {name: batch, in: query, schema: {type: integer, minimum: 0, default: 20}, description: Tasks in a wake}
        - {name: max, in: query, schema: {type: integer, minimum: 0, default: 200}, description: Tasks in a pass}
        - {name: wakes_per_hour, in: query, schema: {type: integer, minimum: 0, default: 60}, description: 0 means no limit}
        - {name: remind, in: query, schema: {$ref: '#/components/schemas/Duration', default: 1h}, description: 0s means never}
        - {name: executor, in: query, schema: {type: string}, description: The task that the runner is working on}
        - {name: collector, in: query, schema: {type: string}}
        - {name: collectors, in: query, schema: {type: string}, description: 'As in a policy, in JSON'}
        - {name: gather, in: query, schema: {$ref: '#/components/schemas/Duration'}}
        - {name: in_flight, in: query, schema: {type: integer, minimum: 0}}
      responses:
        '200':
          description: 'Its wakes list their tasks, but not yet their endings'
          content:
            application/json:
              schema:
                type: object
                required: [in_flight, due, capped, executor_is_due, next, head]
                properties:
                  in_flight: {type: array, items: {$ref: '#/components/schemas/Wake'}, description: This store's intents with no outcome}
                  due: {type: array, items: {$ref: '#/components/schemas/Wake'}}
                  capped: {type: array, items: {type: string}, description: 'Tasks that are due, but past the hourly cap'}
                  executor_is_due: {type: boolean}
                  backed_off: {type: boolean, description: 'Failed wakes are held back, so a wake that goes out may make more due'}
                  held: {type: array, items: {$ref: '#/components/schemas/HeldTasks'}}
                  role: {$ref: '#/components/schemas/Role'}
                  withheld:
                    description: Tasks that are due, and whose wakes this store must not send now
                    type: array
                    items:
                      type: object
                      required: [task, awaits]
                      properties:
                        task: {$ref: '#/components/schemas/Name'}
                        awaits: {type: [string, 'null'], description: The machine whose log is awaited. Null if this store is not the sender}
                  next: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}], description: When time alone next makes something due}
                  head: {$ref: '#/components/schemas/Position'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/wakes:
    post:
      operationId: claim
      tags: [runner]
      summary: Record the intent to send a wake
      description: |
        For the holder of the pickup lock alone.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [wake]
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                wake: {$ref: '#/components/schemas/Wake', description: From an agenda}
                policy: {$ref: '#/components/schemas/Policy'}
      responses:
        '200':
          description: The whole wake. It has no tasks if none is still due
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Wake'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/wakes/{wake}/outcome:
    post:
      operationId: report
      tags: [runner]
      summary: Record what became of a wake
      description: |
        For the holder of the pickup lock alone.
      parameters:
        - {name: wake, in: path, required: true, schema: {$ref: '#/components/schemas/Name'}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                wake: {type: string, description: As in the path}
                outcome: {enum: [sent, failed, uncertain], default: uncertain}
                detail: {type: string}
                receipt: {type: string, description: The sender's id for what it scheduled}
                retry_in: {$ref: '#/components/schemas/Duration', description: After a failure}
                parked: {type: boolean}
                to_person: {type: boolean, description: Then a success that was sent needs no acknowledgement}
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/holds:
    post:
      operationId: hold
      tags: [runner]
      summary: 'Record why wakes were held back, once for each cause'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {$ref: '#/components/schemas/RequestId'}
                held: {type: array, items: {$ref: '#/components/schemas/HeldTasks'}}
      responses:
        '200':
          description: Recorded
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /metrics:
    get:
      operationId: metrics
      tags: [owner]
      x-scopes: [read, admin]
      summary: 'The store''s figures, in Prometheus''s text format'
      parameters:
        - {name: json, in: query, schema: {type: boolean}, description: A line of JSON for each sample instead}
      responses:
        '200':
          description: The metrics that guides/monitoring.md lists
          content:
            text/plain; version=0.0.4; charset=utf-8:
              schema: {type: string, pattern: '^# HELP donelog_up '}
            application/x-ndjson:
              schema:
                type: object
                required: [name, labels, value]
                properties:
                  name: {type: string}
                  labels: {type: object, additionalProperties: {type: string}}
                  value: {type: number}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/owner:
    get:
      operationId: owner
      tags: [owner]
      summary: Who is serving
      responses:
        '200':
          description: The owner
          content:
            application/json:
              schema:
                type: object
                required: [version, pid, store]
                properties:
                  version: {type: string}
                  pid: {type: integer, minimum: 0}
                  store: {type: string, description: The store's id}
        default: {$ref: '#/components/responses/Failure'}

  /v1/routes:
    get:
      operationId: routes
      tags: [owner]
      summary: List the routes
      responses:
        '200':
          description: Each as a method and a path
          content:
            application/json:
              schema: {type: array, items: {type: string}}
        default: {$ref: '#/components/responses/Failure'}

  /v1/stop:
    post:
      operationId: stop
      tags: [owner]
      summary: End the owner and its followers
      responses:
        '202':
          description: The connection closes when the owner is gone
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Empty'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/audit:
    get:
      operationId: audit
      tags: [care]
      x-scopes: [read, admin]
      summary: 'Replay the ledger into counts, delays and exceptions'
      parameters:
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: until, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: On the exceptions of each kind that are listed}
        - {name: team, in: query, schema: {type: array, items: {type: string}}, description: 'Only these teams'', in any letter case'}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [row], properties: {row: {$ref: '#/components/schemas/Exception'}}}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Audit'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/comparison:
    get:
      operationId: compare
      tags: [care]
      x-scopes: [read, admin]
      summary: 'Sort endings by whether `finish` and the old system''s files saw them'
      parameters:
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: until, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: On the endings of each kind that are listed}
        - {name: team, in: query, schema: {type: array, items: {type: string}}, description: 'Only these teams'', in any letter case'}
      responses:
        '200':
          description: 'Long work, in lines'
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [row], properties: {row: {$ref: '#/components/schemas/ComparedEnding'}}}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Comparison'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/checkpoint:
    get:
      operationId: checkpoint
      tags: [care]
      x-scopes: [read, admin]
      summary: Sign a checkpoint
      responses:
        '200':
          description: Hashes are in base64
          content:
            application/json:
              schema:
                type: object
                required: [origin, size, root, checkpoint, key]
                properties:
                  origin: {type: string}
                  size: {type: integer, minimum: 0}
                  root: {type: string}
                  checkpoint: {type: string, description: The signed note}
                  key: {type: string, description: The verifier key}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/proof:
    get:
      operationId: prove
      tags: [care]
      x-scopes: [read, admin]
      summary: 'Prove that the log holds a record, or extends a shorter log'
      parameters:
        - {name: position, in: query, schema: {$ref: '#/components/schemas/Position'}, description: For an inclusion proof}
        - {name: since, in: query, schema: {type: integer, minimum: 0}, description: 'For a consistency proof, the earlier size'}
        - {name: size, in: query, schema: {type: integer, minimum: 0}, description: 'By default, the head'}
      responses:
        '200':
          description: Hashes are in base64
          content:
            application/json:
              schema:
                type: object
                required: [size, root, position, leaf, since, proof]
                properties:
                  size: {type: integer, minimum: 0}
                  root: {type: string}
                  position: {oneOf: [{type: integer, minimum: 0}, {type: 'null'}]}
                  leaf: {type: [string, 'null']}
                  since: {oneOf: [{type: integer, minimum: 0}, {type: 'null'}]}
                  proof: {type: array, items: {type: string}}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}

  /v1/rebuild:
    post:
      operationId: rebuild
      tags: [care]
      summary: Derive the indexes and projections from the log again
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Rebuilt'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/redactions:
    post:
      operationId: redact
      tags: [care]
      x-scopes: [admin]
      summary: Erase records' payloads and tags from the store and its archive
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              description: It has a position, or a filter that is not empty
              properties:
                position: {type: integer, minimum: 1}
                filter: {$ref: '#/components/schemas/Filter'}
                reason: {type: string, description: It goes on the record. Only a dry run needs none}
                dry_run: {type: boolean}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Redacted'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/archives:
    post:
      operationId: archive
      tags: [care]
      summary: Move old records into compressed files
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [directory]
              properties:
                directory: {type: string, description: An absolute path outside the store}
                older_than: {type: string, description: 'Such as 30d. Without it, the store only learns of the folder'}
                dry_run: {type: boolean}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Archived'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}

  /v1/backups:
    post:
      operationId: backUp
      tags: [care]
      summary: Copy the store and verify the copy
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [directory]
              properties:
                directory: {type: string, description: The absolute path of a new or empty folder}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/BackedUp'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/verify:
    post:
      operationId: verify
      tags: [care]
      x-scopes: [admin]
      summary: 'Recheck the records, tree, indexes and projections'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                checkpoint: {type: string, description: A signed note that the log must extend}
                key: {type: string, description: 'By default, the store''s own'}
      responses:
        '200':
          description: Long work, in lines
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/ProgressLine'}
                  - {type: object, required: [result], properties: {result: {$ref: '#/components/schemas/Verified'}}}
                  - {$ref: '#/components/schemas/Error'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Failure'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From `donelog token create`}
  responses:
    Fleet:
      description: The fleet as this store knows it
      content:
        application/json:
          schema:
            type: object
            required: [role, members]
            properties:
              role: {$ref: '#/components/schemas/Role'}
              members:
                type: array
                items:
                  type: object
                  required: [machine, store, joined, is_self, sends, claims]
                  properties:
                    machine: {type: string}
                    store: {type: string, description: Its id}
                    joined: {$ref: '#/components/schemas/Time'}
                    is_self: {type: boolean}
                    sends: {type: boolean}
                    claims: {type: boolean, description: 'It has asked to send, or was asked to, and that is not settled'}
    Invalid:
      description: Bad input. Nothing was written
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    NotFound:
      description: There is no such task, wake, cursor or record
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    Conflict:
      description: The request contradicts the log. Nothing was written
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    Failure:
      description: |
        | Status | `error` | Means |
        | --- | --- | --- |
        | 401 | `unauthenticated` | Through `donelog serve`: the token is missing, unknown, revoked or expired |
        | 403 | `forbidden` | Its scopes or their limits do not allow this |
        | 404 | `not_found` | No such route |
        | 405, 415 | `invalid` | No such method, or no such format of events |
        | 408 | `invalid` | A request paused for too long. reference/settings.md has the limits |
        | 413, 431 | `invalid` | A body, a list in it or a header is over its limit |
        | 500 | `damaged` | The store is not what was acknowledged |
        | 503 | `unavailable` | It could not be recorded. Repeating the request is safe |
        | 503 with `Retry-After` | `unavailable` | The owner is leaving, or is at its limit of connections or of requests held. Connect again |
        | 503 | `stopped` | A wait ended because of `donelog stop`, or because the store was removed |
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}

  schemas:
    Name: {type: string, minLength: 1, maxLength: 512, description: 'Up to 512 bytes, with no control character'}
    Position: {type: integer, minimum: 0, description: A place in the log. The first record is 1}
    Bookmark: {type: string, pattern: '^[0-9]+(-[0-9a-f]{8})?$', description: 'A position, with or without its record''s fingerprint'}
    Spans:
      type: array
      items:
        type: object
        properties:
          first: {$ref: '#/components/schemas/Position'}
          last: {$ref: '#/components/schemas/Position'}
    Time: {type: string, format: date-time}
    Duration: {type: string, pattern: '^([0-9]+(ms|s|m|h|d))+$'}
    RequestId: {type: string, description: 'Draw one at random, and a repeat of the request takes effect once'}
    Empty: {type: object, maxProperties: 0}
    Code: {enum: [not_found, invalid, conflict, damaged, unavailable, stopped, unauthenticated, forbidden]}
    Error:
      type: object
      required: [error, message, hint]
      properties:
        error: {$ref: '#/components/schemas/Code'}
        message: {type: string}
        hint: {type: string}
        remedy:
          description: What the hint advises, for programs, where that is one call. A later version may add values
          type: string
          examples: [salvage, rebuild, upgrade, drop_cursor]
        reason: {enum: [wrong_version, id_reused, condition_failed], description: Why an append was refused}
        stream: {type: string, description: 'This, `expected` and `actual` come with wrong_version'}
        expected: {type: integer, minimum: 0}
        actual: {type: integer, minimum: 0}
        position: {$ref: '#/components/schemas/Position', description: 'Of the event that has the id, or of the first record that matches'}
    Event:
      description: A CloudEvent 1.0 of up to 1 MiB. Its stream is its subject, or else its source
      type: object
      required: [specversion, id, source, type]
      additionalProperties: true
      properties:
        specversion: {const: '1.0'}
        id: {$ref: '#/components/schemas/Name'}
        source: {$ref: '#/components/schemas/Name'}
        type: {$ref: '#/components/schemas/Name'}
        subject: {oneOf: [{$ref: '#/components/schemas/Name'}, {type: 'null'}]}
        time: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]}
        data: {}
    Record:
      type: object
      required: [position, stream, version, recorded, event]
      properties:
        position: {$ref: '#/components/schemas/Position'}
        stream: {$ref: '#/components/schemas/Name'}
        version: {type: integer, minimum: 0}
        recorded: {$ref: '#/components/schemas/Time'}
        event: {$ref: '#/components/schemas/Event'}
        leaf: {type: string, description: 'Only in the stub of a redacted record, the leaf hash of the original'}
        salt: {type: array, items: {type: string}, description: 'Random text, so that the leaf hash confirms no guess at the event'}
        archive: {type: string, description: 'Only in the remnant of an archived record, the name of its file'}
        redacted: {type: boolean, description: The remnant's record is a stub}
        leaves: {type: integer, description: 'In the last of a subtree of remnants, its size'}
        hash: {type: string, description: The hash of that subtree}
    Receipt:
      type: object
      required: [position, version, duplicate]
      properties:
        position: {$ref: '#/components/schemas/Position'}
        version: {type: integer, minimum: 0}
        duplicate: {type: boolean}
    Receipts:
      description: An array for a batch
      oneOf: [{$ref: '#/components/schemas/Receipt'}, {type: array, items: {$ref: '#/components/schemas/Receipt'}}]
    RejectedLine:
      type: object
      required: [line, error, message, hint]
      properties:
        line: {type: integer, minimum: 0}
        error: {$ref: '#/components/schemas/Code'}
        message: {type: string}
        hint: {type: string}
    Filter:
      type: object
      additionalProperties: false
      properties:
        stream: {type: string, description: Empty matches any}
        types: {type: array, items: {$ref: '#/components/schemas/Name'}, description: Shell globs. None matches any}
        stream_prefix: {type: string}
        tags: {type: array, items: {$ref: '#/components/schemas/Name'}, description: The event must have them all}
        query: {type: array, items: {$ref: '#/components/schemas/Alternative'}, description: 'If there are any, one must match too'}
    Alternative:
      type: object
      additionalProperties: false
      properties:
        stream: {type: string, description: Empty matches any}
        types: {type: array, items: {$ref: '#/components/schemas/Name'}, description: Shell globs. None matches any}
        stream_prefix: {type: string}
        tags: {type: array, items: {$ref: '#/components/schemas/Name'}, description: The event must have them all}
    Cursor:
      type: object
      required: [name, position, lag, parked, held, filter, built_in, connection, creator, put_off]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        position: {$ref: '#/components/schemas/Position', description: Every match through here is handled or parked}
        lag: {type: integer, minimum: 0, description: The matches that are neither}
        parked: {type: integer, minimum: 0}
        held: {type: integer, minimum: 0, description: Streams that wait on a failed record}
        filter: {$ref: '#/components/schemas/Filter'}
        built_in: {type: boolean}
        connection: {enum: [connected, disconnected, stopped, null], description: "A relay's, to its server"}
        creator: {type: [string, 'null'], description: The token whose cursor it is}
        put_off:
          type: array
          description: The first ten records that are put off
          items:
            type: object
            required: [position, until]
            properties:
              position: {$ref: '#/components/schemas/Position'}
              until: {$ref: '#/components/schemas/Time'}
        retrying:
          oneOf: [{$ref: '#/components/schemas/Parked'}, {type: 'null'}]
          description: Of the records that wait for another try, the last to fail
    Delivery:
      type: object
      required: [receipt, standby, done]
      properties:
        receipt: {type: string, description: Empty if there are no records}
        standby: {type: boolean, description: Another holder has the cursor}
        done: {type: boolean, description: Every record through `to` is handled or parked}
        records: {type: array, items: {$ref: '#/components/schemas/Record'}}
    Settled:
      type: object
      required: [outcome, failures, retry_in]
      properties:
        outcome: {enum: [handled, retrying, parked, stale, put_off], description: 'A stale one changed nothing, for its receipt was used, or the cursor was sought or taken over'}
        failures: {type: integer, minimum: 0}
        retry_in: {oneOf: [{$ref: '#/components/schemas/Duration'}, {type: 'null'}]}
    Parked:
      type: object
      required: [position, stream, failures, time, error]
      properties:
        position: {$ref: '#/components/schemas/Position'}
        stream: {$ref: '#/components/schemas/Name'}
        failures: {type: integer, minimum: 0}
        time: {$ref: '#/components/schemas/Time'}
        error: {type: string, description: 'Its last 1,000 bytes, as one printable line'}
        whole_error: {type: string, description: 'Its last 16 KiB as they were given, or empty if that is `error`'}
    State: {enum: [running, done, failed, blocked, escalated, died, unknown, cancelled, expected]}
    Alert: {enum: [overdue, idle, not_started, turn_ended, question, api_error, null], description: Set for an open ending whose state is `running`}
    Pickup: {enum: [owed, built, sent, uncertain, parked, pending, quarantined, adopted, held, acked, none]}
    CallbackContext: {enum: [dispatched_marker, fallback_schedule_id, unresolved_fail_closed]}
    Status:
      type: object
      required: [task, attempt, state, reason, position, pickup, time, open, team, callback_context, deadline, pids]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        state: {$ref: '#/components/schemas/State'}
        reason: {type: string}
        position: {$ref: '#/components/schemas/Position', description: Of the event that set the state}
        pickup: {$ref: '#/components/schemas/Pickup'}
        time: {$ref: '#/components/schemas/Time'}
        open: {type: array, items: {$ref: '#/components/schemas/OpenEnding'}}
        team: {type: string}
        callback_context: {oneOf: [{$ref: '#/components/schemas/CallbackContext'}, {type: 'null'}]}
        deadline: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]}
        pids: {type: array, items: {type: integer, minimum: 0}}
        machine: {type: [string, 'null'], description: 'In a fleet, where the state was set'}
        open_count: {type: integer, minimum: 0, description: 'All open endings, listed or not'}
        earlier: {type: array, items: {$ref: '#/components/schemas/EarlierAttempt'}}
        title: {type: string}
        directory: {type: string}
        duration: {type: [number, 'null'], description: In seconds}
        data: {}
        output: {oneOf: [{$ref: '#/components/schemas/Output'}, {type: 'null'}]}
        group: {type: string}
        idle: {oneOf: [{$ref: '#/components/schemas/Duration'}, {type: 'null'}]}
    EarlierAttempt:
      type: object
      description: It has a process and no ending, though a later attempt has started
      required: [attempt, position, time, pids]
      properties:
        attempt: {type: integer, minimum: 0}
        position: {$ref: '#/components/schemas/Position'}
        time: {$ref: '#/components/schemas/Time'}
        pids: {type: array, items: {type: integer, minimum: 0}}
        machine: {type: [string, 'null']}
    OpenEnding:
      type: object
      required: [attempt, state, reason, report, position, time, pickup, wake, failures, retry_at, callback_context, from_file]
      properties:
        attempt: {type: integer, minimum: 0}
        state: {$ref: '#/components/schemas/State', description: '`running` for an alert, and `unknown` for a quarantined file'}
        reason: {type: string}
        report: {type: [string, 'null']}
        position: {$ref: '#/components/schemas/Position'}
        time: {$ref: '#/components/schemas/Time'}
        pickup: {$ref: '#/components/schemas/Pickup'}
        wake: {type: [string, 'null'], description: The newest wake that carried it}
        failures: {type: integer, minimum: 0}
        retry_at: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]}
        callback_context: {$ref: '#/components/schemas/CallbackContext'}
        from_file: {type: boolean}
        machine: {type: [string, 'null'], description: 'In a fleet, where it ended'}
        awaits: {type: [string, 'null'], description: 'A machine that may have sent its wake, and whose log is awaited'}
        team: {type: string}
        title: {type: string}
        directory: {type: string}
        duration: {type: [number, 'null'], description: In seconds}
        data: {}
        output: {oneOf: [{$ref: '#/components/schemas/Output'}, {type: 'null'}]}
        group: {type: string}
        alert: {$ref: '#/components/schemas/Alert'}
        collector: {type: [string, 'null'], description: Of its newest wake}
        escalated: {type: array, items: {type: string}, description: 'The collectors whose escalation went out, or may have'}
        waits_for_group: {type: boolean}
        reopened: {type: boolean}
        held: {type: array, items: {type: string}, description: The causes for which its wake has been held back}
    Role:
      description: A store's part in the sending of its fleet's wakes. Null outside a fleet
      type: [object, 'null']
      required: [fleet, machine, standing, sender, text, awaited]
      properties:
        fleet: {type: string}
        machine: {type: string}
        standing: {enum: [sender, standby, unchosen, pending, contested, outside, copy]}
        sender: {type: [string, 'null']}
        text: {type: string, description: The standing in words}
        awaited: {type: array, items: {type: string}, description: Machines whose logs hold up a wake}
        twin:
          description: The last time that a store heard another write under its id
          type: [object, 'null']
          properties: {machine: {type: string}, heard: {$ref: '#/components/schemas/Time'}}
    Step:
      type: object
      required: [position, time, type, text]
      properties:
        position: {$ref: '#/components/schemas/Position'}
        time: {$ref: '#/components/schemas/Time'}
        type: {type: string}
        text: {type: string}
        missing: {type: [boolean, 'null'], description: 'It was archived, and only its remnant could be read'}
    PickupCount:
      type: object
      required: [pickup, endings]
      properties:
        pickup: {$ref: '#/components/schemas/Pickup'}
        endings: {type: integer, minimum: 0}
    Process:
      type: object
      additionalProperties: false
      required: [boot, pid_namespace, pid, started]
      properties:
        boot: {type: string, description: The kernel's boot id}
        pid_namespace: {type: integer, minimum: 0, description: Its inode}
        pid: {type: integer, minimum: 0}
        started: {type: integer, minimum: 0, description: In clock ticks since the boot}
    Running:
      type: object
      required: [task, attempt, position]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        position: {$ref: '#/components/schemas/Position'}
        wake: {type: boolean, description: 'False if the start asked for that, or its chain is too long'}
        overlaps: {type: array, items: {type: integer, minimum: 0}, description: The earlier attempts that have a process and no ending}
    Finished:
      type: object
      required: [task, attempt, state, position, duplicate]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        state: {$ref: '#/components/schemas/State'}
        position: {$ref: '#/components/schemas/Position'}
        duplicate: {type: boolean, description: 'It repeats an ending, and owes nothing'}
        newer: {type: [integer, 'null'], description: 'After `outlived_run`, the newer attempt that still runs'}
        shares_stream: {type: boolean, description: The task's name is that of a stream which an application began}
    AckTarget:
      type: object
      additionalProperties: false
      required: [task]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        through: {$ref: '#/components/schemas/Position', description: This or `only` is needed if the task has several open endings}
        only: {type: array, items: {$ref: '#/components/schemas/Position'}, description: Exactly these endings}
    Acknowledged:
      type: object
      required: [task, duplicate, open]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        duplicate: {type: boolean}
        open: {type: integer, minimum: 0, description: 'Later endings, which are still owed'}
    Requeued:
      type: object
      required: [task, duplicate]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        duplicate: {type: boolean}
    File:
      type: object
      additionalProperties: false
      required: [task, name, sha256, time]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        name: {type: string}
        sha256: {type: string}
        time: {$ref: '#/components/schemas/Time', description: When it was modified}
        renamed: {$ref: '#/components/schemas/Time', description: When its inode last changed}
        kind: {enum: [ending, processed, handled, wake_built, ledger_row, untrusted], default: ending}
        adopt: {type: boolean, description: 'It is history, and wakes nobody'}
        state: {$ref: '#/components/schemas/State', default: done}
        reason: {type: string}
        report: {type: string}
        path: {type: string}
        data: {}
        wake: {type: boolean, default: true}
        callback_context: {$ref: '#/components/schemas/CallbackContext'}
        proof: {enum: [not_needed, pending, passed, failed], default: not_needed}
        team: {type: string}
    Ingested:
      type: object
      required: [outcome, pickup, state]
      properties:
        outcome: {enum: [seen, owed, adopted, no_wake, repeat, stale, handled, wake_built, in_ledger, pending, quarantined]}
        pickup: {$ref: '#/components/schemas/Pickup'}
        state: {$ref: '#/components/schemas/State'}
        team: {type: string}
    Policy:
      type: object
      additionalProperties: false
      properties:
        batch: {type: integer, minimum: 0, default: 20, description: Tasks in a wake}
        max: {type: integer, minimum: 0, default: 200, description: Tasks in a pass}
        wakes_per_hour: {type: integer, minimum: 0, default: 60, description: 0 means no limit}
        remind: {$ref: '#/components/schemas/Duration', default: 1h, description: 0s means never}
        executor: {type: string, description: The task that the runner is working on}
        collector: {type: string, default: pickup}
        collectors: {type: array, items: {$ref: '#/components/schemas/Collector'}, description: 'All of them. In a query, as JSON'}
        gather: {$ref: '#/components/schemas/Duration'}
        in_flight: {type: integer, minimum: 0, description: 0 means no limit}
    Wake:
      type: object
      required: [id, reminder, failures, tasks, endings]
      properties:
        id: {type: string, description: 'Empty in an agenda, unless this retries one wake whole'}
        reminder: {type: boolean}
        failures: {type: integer, minimum: 0}
        tasks: {type: array, items: {$ref: '#/components/schemas/Name'}}
        endings: {type: array, items: {$ref: '#/components/schemas/WakeEnding'}}
        replaces: {type: array, items: {type: string}, description: The failed wakes whose endings it takes over}
        chain: {type: integer, minimum: 0, description: The least `chain` of the attempts that it is about}
        collector: {type: string}
        escalation: {type: boolean}
        groups: {type: array, items: {type: string}, description: The fan-outs whose successes may go with it}
        has_schedules: {type: boolean, description: Some dispatch has had a schedule id}
    WakeEnding:
      type: object
      required: [task, attempt, state, reason, report, position, callback_context]
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        state: {$ref: '#/components/schemas/State'}
        reason: {type: string}
        report: {type: [string, 'null']}
        position: {$ref: '#/components/schemas/Position'}
        callback_context: {$ref: '#/components/schemas/CallbackContext'}
        machine: {type: [string, 'null'], description: 'In a fleet, where it ended'}
        team: {type: string}
        title: {type: string}
        directory: {type: string}
        duration: {type: [number, 'null'], description: In seconds}
        data: {}
        output: {oneOf: [{$ref: '#/components/schemas/Output'}, {type: 'null'}]}
        group: {type: string}
        alert: {$ref: '#/components/schemas/Alert'}
        reopened: {type: boolean}
    Output:
      type: object
      description: 'The last 4 KiB that the executor printed to each, masked'
      properties:
        stdout: {type: string}
        stderr: {type: string}
        log: {type: string}
    Heard:
      type: object
      properties:
        running: {type: boolean, description: 'It has started, and has no ending'}
        cancelled: {type: boolean}
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        idle: {oneOf: [{$ref: '#/components/schemas/Duration'}, {type: 'null'}], description: The silence that would now raise an alert}
    Expected:
      type: object
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        running: {type: boolean, description: It has started already}
    OpenAgain:
      type: object
      properties:
        task: {$ref: '#/components/schemas/Name'}
        position: {$ref: '#/components/schemas/Position', description: Of the debt that is now open}
        duplicate: {type: boolean}
    Cancelled:
      type: object
      properties:
        task: {$ref: '#/components/schemas/Name'}
        attempt: {type: integer, minimum: 0}
        state: {$ref: '#/components/schemas/State'}
        position: {$ref: '#/components/schemas/Position'}
        duplicate: {type: boolean}
        processes: {type: array, items: {$ref: '#/components/schemas/CancelledProcess'}}
        others: {type: array, items: {$ref: '#/components/schemas/Process'}, description: Those of other live attempts}
    CancelledProcess:
      type: object
      properties:
        process: {$ref: '#/components/schemas/Process'}
        launched: {type: boolean}
        shared_with: {type: [string, 'null'], description: The task of another live attempt that has it}
    Collector:
      type: object
      properties:
        name: {type: string}
        teams: {type: array, items: {type: string}}
        escalate_to: {type: string}
        escalate_after: {oneOf: [{$ref: '#/components/schemas/Duration'}, {type: 'null'}]}
        remind: {$ref: '#/components/schemas/Duration'}
    HeldTasks:
      type: object
      properties:
        cause: {enum: [sending_off, key_missing, key_refused, capped, gathering, in_flight, group, busy]}
        detail: {type: string}
        tasks: {type: array, items: {$ref: '#/components/schemas/Name'}}
    Neglect:
      type: object
      properties:
        collector: {type: string}
        limit: {$ref: '#/components/schemas/Duration'}
        tasks: {type: integer, minimum: 0}
        oldest: {type: [string, 'null']}
        since: {oneOf: [{$ref: '#/components/schemas/Time'}, {type: 'null'}]}
    ActivityPage:
      type: object
      properties:
        rows: {type: array, items: {$ref: '#/components/schemas/Activity'}}
        next: {type: [string, 'null'], description: The `after` of the next page}
    Activity:
      type: object
      properties:
        time: {$ref: '#/components/schemas/Time'}
        task: {$ref: '#/components/schemas/Name'}
        team: {type: string}
        begins: {type: [integer, 'null'], description: The attempt that it begins}
        state: {oneOf: [{$ref: '#/components/schemas/State'}, {type: 'null'}], description: Of an ending}
        duration: {oneOf: [{$ref: '#/components/schemas/Duration'}, {type: 'null'}]}
        wake: {type: string, description: 'That went out, or may have'}
        unread: {type: 'null'}
        waits:
          type: array
          items: {$ref: '#/components/schemas/Duration'}
          description: How long each ending had waited for this wake, or else for this acknowledgement
    ComparedEnding:
      type: object
      properties:
        kind: {enum: [both, only_file, only_finish, missed]}
        task: {$ref: '#/components/schemas/Name'}
        position: {$ref: '#/components/schemas/Position'}
        time: {$ref: '#/components/schemas/Time'}
        state: {$ref: '#/components/schemas/State'}
    Comparison:
      type: object
      properties:
        both: {type: integer, minimum: 0}
        only_file: {type: integer, minimum: 0}
        only_finish: {type: integer, minimum: 0}
        missed: {type: integer, minimum: 0}
    ProgressLine:
      description: |
        Long work answers with any number of these and of rows, then one result or an error. A line comes at
        least every second. Hanging up abandons the work.
      type: object
      required: [progress]
      properties:
        progress: {$ref: '#/components/schemas/Progress'}
    Progress:
      type: object
      required: [stage, done, total]
      properties:
        stage: {type: string}
        done: {type: integer, minimum: 0}
        total: {type: integer, minimum: 0}
    ExceptionKind: {enum: [never_woken, woken_again, uncertain, unacknowledged, quarantined, unresolved_context, double_handling]}
    Exception:
      type: object
      required: [kind, task, position, open, time, state, pickup, wakes, file]
      properties:
        kind: {$ref: '#/components/schemas/ExceptionKind'}
        task: {$ref: '#/components/schemas/Name'}
        position: {$ref: '#/components/schemas/Position'}
        open: {type: boolean}
        time: {$ref: '#/components/schemas/Time'}
        state: {oneOf: [{$ref: '#/components/schemas/State'}, {type: 'null'}]}
        pickup: {oneOf: [{$ref: '#/components/schemas/Pickup'}, {type: 'null'}]}
        wakes: {type: array, items: {$ref: '#/components/schemas/WakeDelivery'}}
        file: {type: [string, 'null']}
        alert: {$ref: '#/components/schemas/Alert'}
    WakeDelivery:
      type: object
      required: [wake, position, outcome, why]
      properties:
        wake: {type: string}
        position: {$ref: '#/components/schemas/Position'}
        outcome: {enum: [sent, failed, uncertain]}
        why: {enum: [first, reminder, requeued, unexplained]}
        machine: {type: [string, 'null'], description: 'In a fleet, the machine that sent it'}
    Audit:
      type: object
      required: [first, last, task_events, endings, alerts, wakes, delay_to_wake, delay_to_ack, exception_counts, open]
      properties:
        first: {oneOf: [{$ref: '#/components/schemas/Moment'}, {type: 'null'}]}
        last: {oneOf: [{$ref: '#/components/schemas/Moment'}, {type: 'null'}]}
        task_events: {type: integer, minimum: 0}
        endings: {$ref: '#/components/schemas/EndingCounts'}
        alerts: {$ref: '#/components/schemas/AlertCounts'}
        wakes: {$ref: '#/components/schemas/WakeCounts'}
        delay_to_wake: {oneOf: [{$ref: '#/components/schemas/Delay'}, {type: 'null'}]}
        delay_to_ack: {oneOf: [{$ref: '#/components/schemas/Delay'}, {type: 'null'}]}
        exception_counts: {type: array, items: {$ref: '#/components/schemas/ExceptionCount'}}
        open: {type: integer, minimum: 0}
        has_schedules: {type: boolean, description: Some ending in the window had a callback context}
    Moment:
      type: object
      required: [position, recorded]
      properties:
        position: {$ref: '#/components/schemas/Position'}
        recorded: {$ref: '#/components/schemas/Time'}
    EndingCounts:
      type: object
      required: [total, done, failed, blocked, escalated, died, unknown, adopted]
      properties:
        total: {type: integer, minimum: 0}
        done: {type: integer, minimum: 0}
        failed: {type: integer, minimum: 0}
        blocked: {type: integer, minimum: 0}
        escalated: {type: integer, minimum: 0}
        died: {type: integer, minimum: 0}
        unknown: {type: integer, minimum: 0}
        adopted: {type: integer, minimum: 0}
        cancelled: {type: integer, minimum: 0}
    AlertCounts:
      type: object
      required: [overdue, quarantined]
      properties:
        overdue: {type: integer, minimum: 0}
        quarantined: {type: integer, minimum: 0}
        idle: {type: integer, minimum: 0}
        not_started: {type: integer, minimum: 0}
        reopened: {type: integer, minimum: 0}
        waiting: {type: integer, minimum: 0}
    WakeCounts:
      type: object
      required: [total, sent, failed, uncertain, in_flight, reminders, retries]
      properties:
        total: {type: integer, minimum: 0}
        sent: {type: integer, minimum: 0}
        failed: {type: integer, minimum: 0}
        uncertain: {type: integer, minimum: 0}
        in_flight: {type: integer, minimum: 0}
        reminders: {type: integer, minimum: 0}
        retries: {type: integer, minimum: 0}
        escalations: {type: integer, minimum: 0}
    Delay:
      type: object
      required: [endings, median_ms, p99_ms, worst_ms, worst_task, worst_position]
      properties:
        endings: {type: integer, minimum: 0}
        median_ms: {type: integer, minimum: 0}
        p99_ms: {type: integer, minimum: 0}
        worst_ms: {type: integer, minimum: 0}
        worst_task: {type: string}
        worst_position: {$ref: '#/components/schemas/Position'}
    ExceptionCount:
      type: object
      required: [kind, open, closed]
      properties:
        kind: {$ref: '#/components/schemas/ExceptionKind'}
        open: {type: integer, minimum: 0}
        closed: {type: integer, minimum: 0}
    Rebuilt:
      type: object
      additionalProperties: false
      required: [size]
      properties:
        size: {type: integer}
    Redacted:
      type: object
      additionalProperties: false
      required: [stubs, position, duplicate]
      properties:
        stubs: {type: array, items: {type: integer}, description: 'The first 1,000'}
        position: {type: [integer, 'null'], description: Of the last redaction event}
        duplicate: {type: boolean}
        records: {type: integer, description: Those that had not been erased before}
        guessable: {type: integer, description: 'Those of them whose hash has no salt, or whose id is made from their content'}
        unreached: {type: integer, description: Those whose files of the archive are missing}
    Archived:
      type: object
      additionalProperties: false
      required: [records, files, bytes, kept, tasks, cursors, store_bytes_before, store_bytes]
      properties:
        records: {type: integer}
        files: {type: integer}
        bytes: {type: integer, description: Of those files}
        kept: {type: integer, description: Old records that are still needed}
        tasks: {$ref: '#/components/schemas/Kept'}
        cursors: {$ref: '#/components/schemas/Kept'}
        store_bytes_before: {type: integer}
        store_bytes: {type: integer}
    Kept:
      description: 'The 1,000 that need the most'
      type: array
      items: {type: object, required: [name, records], properties: {name: {type: string}, records: {type: integer}}}
    BackedUp:
      type: object
      additionalProperties: false
      required: [directory, size]
      properties:
        directory: {type: string}
        size: {type: integer}
    Verified:
      type: object
      required: [ok, size, stubs, checkpoint]
      properties:
        ok: {type: boolean}
        size: {type: integer, minimum: 0}
        stubs: {type: integer, minimum: 0}
        checkpoint: {oneOf: [{$ref: '#/components/schemas/Coverage'}, {type: 'null'}]}
        archived: {type: [integer, 'null']}
        archive_missing: {type: [integer, 'null'], description: Archived records that could not be checked}
    Coverage:
      type: object
      required: [size, uncovered, redacted_since]
      properties:
        size: {type: integer, minimum: 0, description: The checkpoint's}
        uncovered: {type: integer, minimum: 0, description: Records after those}
        redacted_since: {type: integer, minimum: 0, description: Covered records that an uncovered event redacted or archived}
