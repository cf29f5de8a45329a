# An afternoon in a small lab, in virtual time: gpuyard sim examples/scenario.yaml
kind: Cluster
name: lab
prices: {A100-80G: 8.00, RTX4090: 1.80}
---
kind: Node
name: server
count: 2
cluster: lab
gpus: A100-80G:4
---
kind: Node
name: desk
cluster: lab
gpus: RTX4090-24G:2
---
kind: Job
name: pretrain
gpus: A100:4
checkpoint: true
sim: {runs: 4h, restart: 2m}
---
kind: Job
name: sweep
gpus: RTX4090
array: 4
sim: {runs: 45m}
---
kind: Job
name: evaluate
gpu_memory: 80G
after: [pretrain]
sim: {runs: 20m}
---
# pretrain resumes on the other server, five minutes later.
kind: Event
at: 1h
node_down: server-0
