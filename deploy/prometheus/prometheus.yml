# Scrapes one pool. Put two files beside this one, and name the server under `targets`:
#
#   gpuyard-token    an auditor's token; docs/monitoring.md shows how to make one
#   gpuyard-ca.pem   a copy of ca.pem from the server's data folder
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [rules.yml]

scrape_configs:
  - job_name: gpuyard  # the rules know it by this name
    scheme: https
    authorization:
      credentials_file: gpuyard-token
    tls_config:
      ca_file: gpuyard-ca.pem
      # The pool's own certificate always has this name, however the machine is reached.
      server_name: pool.gpuyard.internal
    static_configs:
      - targets: ["127.0.0.1:7470"]
