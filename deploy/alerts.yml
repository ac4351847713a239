# Prometheus rules for one Mailyard install. docs/cluster/monitoring.md describes the metrics.
# Every web host shows the figures of the whole install, so each rule first takes `max` over the hosts.
groups:
  - name: mailyard
    rules:
      - alert: MailyardNotScraped
        expr: absent(mailyard_store_up)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No web host of Mailyard answers the scrape
          description: >-
            No other rule can fire now. If /healthz does not answer, start the web role and read its log.
            If it does, compare the scrape's bearer token with MAILYARD_METRICS_TOKEN.

      - alert: MailyardStoreDown
        expr: min by (store) (mailyard_store_up{store!~"redis|search"}) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A web host cannot reach {{ $labels.store }}
          description: >-
            Nothing accepted is lost, but the mail that needs this store waits or is refused for now. Ask
            /readyz on each web host. If only one names the store, look at that host's network and URL. If all
            do, bring the store back. The roles reconnect by themselves.

      - alert: MailyardDegraded
        expr: min by (store) (mailyard_store_up{store=~"redis|search"}) == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A web host cannot reach {{ $labels.store }}
          description: >-
            Mail still flows. Without search, mailboxes cannot be searched. Without Redis, open tabs and jobs
            hear of changes late, and the rules on processes are blind. Bring the store back, and the rest
            catches up by itself.

      - alert: MailyardFiguresMissing
        expr: max by (source) (mailyard_source_up) == 0 unless on () min(mailyard_store_up) == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The figures of {{ $labels.source }} cannot be read in time
          description: >-
            The store answers a ping, but reading its figures fails or takes over 3 seconds, so the rules that
            need them are blind. Look for "a probe has failed" in the web role's log, and at the store's load.

      - alert: MailyardRoleMissing
        expr: max by (role) (mailyard_role_processes) == 0 unless on () min(mailyard_store_up{store="redis"}) == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No process runs the {{ $labels.role }} role
          description: >-
            Its work waits. Start `mailyard serve` with that role on some host. If one should be running, its
            log says why it keeps ending. Leave out of this rule a role that you never run, such as mx.

      - alert: MailyardFireLag
        expr: max(mailyard_fire_lag_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A campaign is {{ $value | humanizeDuration }} past its time
          description: >-
            No scheduler leads, or its ticks fail. Check that one runs and can reach the database and the
            leases, and that the hosts' clocks agree. A campaign that misses its grace period then waits for
            its owner to release it.

      - alert: MailyardTimerLag
        expr: max(mailyard_timer_lag_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Retries and scheduled mail are {{ $value | humanizeDuration }} late
          description: >-
            The scheduler moves timers from the database to the bus. Check that one runs, and look for "a tick
            failed" in its log. The timers go out in order once it works again.

      - alert: MailyardRoutingLag
        expr: max(mailyard_routing_lag_seconds) > 120
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A notification has waited {{ $value | humanizeDuration }} for the router
          description: >-
            Check that a router runs. If it is busy, a tenant has sent a large batch, and single notifications
            still go first. If that is usual, add routers.

      - alert: MailyardLaneLag
        expr: max by (lane) (mailyard_lane_lag_seconds{lane=~"email.(transactional|personal)|notices.*|mailbox.(ingest|outbox)"}) > 120
        for: 3m
        labels: {severity: page}
        annotations:
          summary: Mail has waited {{ $value | humanizeDuration }} on {{ $labels.lane }}
          description: >-
            Someone is waiting for it. If mailyard_lane_waiting is small, one message keeps failing, and the log
            of its role says why. If it grows, add dispatchers (ingest or outbox, for a mailbox lane), unless
            claims are slow too: then the ledger is the limit.

      - alert: MailyardBackgroundLag
        expr: max by (lane) (mailyard_lane_lag_seconds{lane!~"email.(transactional|personal)|notices.*|mailbox.(ingest|outbox)"}) > 900
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Work has waited {{ $value | humanizeDuration }} on {{ $labels.lane }}
          description: >-
            Campaigns, events or feedback are behind. Read the log of the role that takes this lane, and add
            processes if it is only busy. Do feedback first: until it is read, dead addresses still get mail.

      - alert: MailyardDeadLetters
        expr: max by (lane) (mailyard_dead_letters) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} messages of {{ $labels.lane }} kept failing, and were set aside"
          description: >-
            They are kept, but may be mail that someone waits for. `mailyard dead-letters list` gives each one's
            error. Remove the cause, then run `mailyard dead-letters replay`.

      - alert: MailyardSlowClaims
        expr: histogram_quantile(0.99, sum by (lane, le) (max by (process, lane, le) (rate(mailyard_claim_seconds_bucket[5m])))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The ledger takes {{ $value | humanizeDuration }} to claim for {{ $labels.lane }}
          description: >-
            Each message waits for its claim, so this caps the rate of sending, and more dispatchers make it
            worse. Look at the disk latency of the ledger's store, and in Cassandra for a node that is down or
            behind with compaction.

      - alert: MailyardBreakerOpen
        expr: max by (channel) (mailyard_breakers_open) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} {{ $labels.channel }} accounts are failing"
          description: >-
            Their messages wait, or go by the next account. Each workspace's Providers page gives the cause,
            and offers a switch that needs approval. One account is usually its owner's credentials. Many at
            once are the provider, or your own network. A breaker closes when a probe gets through.

      - alert: MailyardBounceRate
        expr: max by (stream) (mailyard_bounce_ratio) > 0.04 and max by (stream) (mailyard_recent_emails) >= 500
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.stream }} email bounces"
          description: >-
            Providers block senders at this rate. The Deliverability page gives the commonest refusals. For dead
            addresses, find the list or the sign-up form that they come from. For reputation or authentication,
            run `mailyard doctor`, and pause campaigns until it passes.

      - alert: MailyardComplaintRate
        expr: max by (stream) (mailyard_complaint_ratio) > 0.002 and max by (stream) (mailyard_recent_emails) >= 2000
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.stream }} email is reported as spam"
          description: >-
            Tenants that share your addresses share the harm. Find the campaign that the guard has warned or
            paused, and ask its owner how these people agreed to it.

      - alert: MailyardFailingNotifications
        expr: sum by (lane) (max by (process, lane, state) (increase(mailyard_attempts_total{lane=~"notices.*", state=~"failed|unknown"}[15m]))) > 100
        labels: {severity: ticket}
        annotations:
          summary: Notifications on {{ $labels.lane }} are becoming dead letters
          description: >-
            They are not tried again by themselves. Each workspace's dead letters give the provider's reason.
            Remove the cause and replay them. A text whose state is unknown may have arrived already.

      - alert: MailyardHttpErrors
        expr: sum(max by (process) (rate(mailyard_http_requests_total{status="5xx"}[5m]))) / sum(max by (process, status) (rate(mailyard_http_requests_total[5m]))) > 0.02
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests fail"
          description: >-
            If /readyz names a store, begin there. Otherwise look for "request failed" in the web role's log,
            which has the route and the traceback.

      - alert: MailyardMxDeferring
        expr: sum(max by (process) (rate(mailyard_smtp_messages_total{result="unavailable"}[5m]))) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The MX cannot store the mail that arrives
          description: >-
            It answers 451, and senders keep trying for some days. Check that the MX's hosts reach the blobs and
            the bus, and that their disks have room.

      - alert: MailyardDiskFull
        expr: min(mailyard_disk_free_ratio) < 0.005
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A data folder's disk is full, or about to be
          description: >-
            That host then answers 451 and 503, and its /readyz names the disk. Nothing accepted is lost. Make
            room outside the data folder or grow the disk, and the work goes on by itself.

      - alert: MailyardDiskLow
        expr: min(mailyard_disk_free_ratio) < 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A data folder's disk has {{ $value | humanizePercentage }} free
          description: >-
            When it is full, that host refuses new mail. The metric's `process` label names the host. Grow the
            disk, or move blobs to S3. Never delete files from the data folder by hand.
