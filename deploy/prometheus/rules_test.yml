# Each rule fires for the series that should make it, and not for its neighbour.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a server that stays away
    interval: 1m
    input_series:
      - {series: 'up{job="gpuyard", instance="pool"}', values: "1 0 1 0x10"}
      - {series: 'up{job="other", instance="other"}', values: "0x13"}
    alert_rule_test:
      - {alertname: GpuyardDown, eval_time: 4m}
      - alertname: GpuyardDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: gpuyard, instance: pool}
            exp_annotations: {summary: "pool does not answer, or refuses the token"}

  - name: cards that fail, overheat or idle
    interval: 1m
    input_series:
      - {series: 'gpuyard_gpu_health{node="a", gpu="0", health="failed"}', values: "1x4 stale"}
      - {series: 'gpuyard_gpu_health{node="a", gpu="1", health="warning"}', values: "1x10"}
      - {series: 'gpuyard_gpu_finding{node="a", gpu="1", symptom="heat"}', values: "1x10"}
      - {series: 'gpuyard_gpu_finding{node="a", gpu="0", symptom="xid"}', values: "1x10"}
      - {series: 'gpuyard_gpu_idle_seconds{node="a", gpu="2"}', values: "7000+60x10"}
    alert_rule_test:
      - alertname: GpuyardCardFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, node: a, gpu: "0", health: failed}
            exp_annotations: {summary: Card 0 of a has failed}
      - {alertname: GpuyardCardFailed, eval_time: 6m}
      - {alertname: GpuyardCardHot, eval_time: 4m}
      - alertname: GpuyardCardHot
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, gpu: "1", symptom: heat}
            exp_annotations: {summary: Card 1 of a is too hot}
      - {alertname: GpuyardCardIdle, eval_time: 3m}
      - alertname: GpuyardCardIdle
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: info, node: a, gpu: "2"}
            exp_annotations: {summary: "Card 2 of a is held, and has idled for hours"}

  - name: nodes that are away or blocked, but not those that restart or are drained
    interval: 1m
    input_series:
      - {series: 'gpuyard_node_state{node="a", state="offline"}', values: "1x10"}
      - {series: 'gpuyard_node_state{node="b", state="offline"}', values: "1x2 stale"}
      - {series: 'gpuyard_node_state{node="c", state="blocked"}', values: "1x10"}
      - {series: 'gpuyard_node_state{node="d", state="drained"}', values: "1x10"}
    alert_rule_test:
      - alertname: GpuyardNodeOffline
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, state: offline}
            exp_annotations: {summary: a is offline}
      - alertname: GpuyardNodeBlocked
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: c, state: blocked}
            exp_annotations: {summary: "c can start nothing; `gpuyard nodes` says why"}

  - name: a disk that fills, but not a large one with much room left
    interval: 1m
    input_series:
      - {series: 'gpuyard_server_disk_bytes{instance="small"}', values: "100000000000x20"}
      - {series: 'gpuyard_server_disk_free_bytes{instance="small"}', values: "5000000000x20"}
      - {series: 'gpuyard_history_writing{instance="small"}', values: "0x20"}
      - {series: 'gpuyard_server_disk_bytes{instance="large"}', values: "10000000000000x20"}
      - {series: 'gpuyard_server_disk_free_bytes{instance="large"}', values: "500000000000x20"}
      - {series: 'gpuyard_history_writing{instance="large"}', values: "1x20"}
    alert_rule_test:
      - alertname: GpuyardDiskFilling
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: The disk of small is nearly full}
      - alertname: GpuyardHistoryNotWritten
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: small cannot write its history; its log says why}

  - name: services that are down or failing, but not those that sleep
    interval: 1m
    input_series:
      - {series: 'gpuyard_service_replicas_ready{service="down"}', values: "0x20"}
      - {series: 'gpuyard_service_replicas_wanted{service="down"}', values: "2x20"}
      - {series: 'gpuyard_service_replicas_ready{service="asleep"}', values: "0x20"}
      - {series: 'gpuyard_service_replicas_wanted{service="asleep"}', values: "0x20"}
      - series: 'gpuyard_service_requests_total{service="asleep", outcome="failed"}'
        values: "7x20"
      - series: 'gpuyard_service_requests_total{service="bad", outcome="answered"}'
        values: "0+90x20"
      - series: 'gpuyard_service_requests_total{service="bad", outcome="failed"}'
        values: "0+10x20"
      - series: 'gpuyard_service_requests_total{service="good", outcome="answered"}'
        values: "0+99x20"
      - series: 'gpuyard_service_requests_total{service="good", outcome="failed"}'
        values: "0+1x20"
    alert_rule_test:
      - alertname: GpuyardServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, service: down}
            exp_annotations: {summary: Service down has no replica that answers}
      - alertname: GpuyardServiceFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, service: bad}
            exp_annotations: {summary: Over 5% of the requests to bad fail}
