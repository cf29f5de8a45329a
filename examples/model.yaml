# One model for all teams, with replicas on whichever of NVIDIA, AMD, Ascend and Hygon has room.
#
#   gpuyard apply -f examples/engines.yaml -f examples/model.yaml
kind: Service
name: qwen
engine: vllm
model: Qwen/Qwen3-8B
hub: modelscope
environment: vllm
gpu_memory: 32G
context: 32768
replicas: {min: 2, max: 6}
shared_with: ["*"]
