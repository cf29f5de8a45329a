# Alerts for sites that run Prometheus. After a change: promtool test rules rules_test.yml
groups:
  - name: gpuyard
    rules:
      - alert: GpuyardDown
        expr: up{job="gpuyard"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token"

      - alert: GpuyardCardFailed
        expr: gpuyard_gpu_health{health="failed"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Card {{ $labels.gpu }} of {{ $labels.node }} has failed"

      # The pool judges heat by the thresholds of each model.
      - alert: GpuyardCardHot
        expr: gpuyard_gpu_finding{symptom="heat"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Card {{ $labels.gpu }} of {{ $labels.node }} is too hot"

      - alert: GpuyardCardIdle
        expr: gpuyard_gpu_idle_seconds > 2 * 3600
        labels: {severity: info}
        annotations:
          summary: "Card {{ $labels.gpu }} of {{ $labels.node }} is held, and has idled for hours"

      - alert: GpuyardNodeOffline
        expr: gpuyard_node_state{state="offline"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is offline"

      - alert: GpuyardNodeBlocked
        expr: gpuyard_node_state{state="blocked"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} can start nothing; `gpuyard nodes` says why"

      - alert: GpuyardDiskFilling
        expr: >-
          gpuyard_server_disk_free_bytes / gpuyard_server_disk_bytes < 0.1
          and gpuyard_server_disk_free_bytes < 20 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full"

      - alert: GpuyardHistoryNotWritten
        expr: gpuyard_history_writing == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its history; its log says why"

      - alert: GpuyardServiceDown
        expr: gpuyard_service_replicas_ready == 0 and gpuyard_service_replicas_wanted > 0
        for: 15m  # a large model takes minutes to load
        labels: {severity: critical}
        annotations:
          summary: "Service {{ $labels.service }} has no replica that answers"

      - alert: GpuyardServiceFailing
        expr: >-
          sum without (outcome) (rate(gpuyard_service_requests_total{outcome="failed"}[5m]))
          / sum without (outcome) (rate(gpuyard_service_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.service }} fail"
