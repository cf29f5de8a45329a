# Each engine's image for each brand, as its makers publish them. None of them has run under gpuyard.
#
#   gpuyard apply -f examples/engines.yaml
#   gpuyard serve /data/Qwen3-8B --environment vllm --replicas 3
#
# A node pulls a tag only once, so name the release that you want. Delete the brands that you lack.
kind: Environment
name: vllm
variants:
  cuda: {image: "vllm/vllm-openai:latest"}
  rocm: {image: "vllm/vllm-openai-rocm:latest"}
  # For the 910B. Add -a3 to the tag for the 910C, and -310p for the 310P.
  cann: {image: "quay.io/ascend/vllm-ascend:v0.23.0"}
  # This release is too old for `embeddings`.
  dtk: {image: "image.sourcefind.cn:5000/dcu/admin/base/vllm:0.9.2-ubuntu22.04-dtk25.04.2-py3.10"}
---
kind: Environment
name: sglang
variants:
  cuda: {image: "lmsysorg/sglang:latest"}
  rocm: {image: "lmsysorg/sglang:v0.5.9-rocm700-mi30x"}
  # For the 910B. The 910C's ends in -a3.
  cann: {image: "quay.io/ascend/sglang:v0.5.14-cann9.0.0-910b"}
---
kind: Environment
name: llama.cpp
variants:
  cuda: {image: "ghcr.io/ggml-org/llama.cpp:server-cuda"}
  rocm: {image: "ghcr.io/ggml-org/llama.cpp:server-rocm"}
  musa: {image: "ghcr.io/ggml-org/llama.cpp:server-musa"}
  # For Ascend, build the target `server` of llama.cpp's .devops/cann.Dockerfile, and add
  # cann: {image: YOUR-REGISTRY/llama.cpp:server-cann}
