# The cards that every pool knows. A pool adds its own with `gpuyard apply`, in the same form.
#
# A real card is the model that lists its name and whose size is nearest, within an eighth.
#   memory           as sold, for one device
#   reported_memory  as the driver counts, where that differs
#   reported_names   what drivers call it, each with the form that it implies (null: neither)
#
# The facts come from public tables and saved tool output, not from datasheets or cards at hand.
# These have no source at all, and are unchecked:
#   the names of     V100, K80, MI250, RX7900XTX, and the bare "AMD Instinct MI300X"
#   the reported     B200, H800, H100 PCIe, H20-96G, A100 PCIe, A800, A40, A30, A10, L40, L20, L4,
#     memory of      V100, K80, PRO6000, RTX5090, MI250, RX7900XTX
#   the form of      H20, H800, and most cards given as pcie whose name does not say so
---
# NVIDIA, data centre
kind: GpuModel
name: B200
vendor: nvidia
memory: 180G
reported_memory: 183359M
reported_names: {NVIDIA B200: sxm}
---
kind: GpuModel
name: H200
vendor: nvidia
memory: 141G
reported_memory: 143771M
reported_names: {NVIDIA H200: sxm}
---
kind: GpuModel
name: H100
vendor: nvidia
memory: 80G
reported_memory: 81559M
reported_names: {NVIDIA H100 80GB HBM3: sxm, NVIDIA H100 PCIe: pcie}
---
kind: GpuModel
name: H800
vendor: nvidia
memory: 80G
reported_memory: 81559M
reported_names: {NVIDIA H800: sxm, NVIDIA H800 PCIe: pcie}
---
kind: GpuModel
name: H20-96G
vendor: nvidia
family: H20
memory: 96G
reported_memory: 97871M
reported_names: {NVIDIA H20: sxm}
---
kind: GpuModel
name: H20-141G
vendor: nvidia
family: H20
memory: 141G
reported_memory: 143771M
reported_names: {NVIDIA H20-3e: sxm}
---
kind: GpuModel
name: A100-40G
vendor: nvidia
family: A100
memory: 40G
reported_names: {NVIDIA A100-SXM4-40GB: sxm, NVIDIA A100-PCIE-40GB: pcie}
---
kind: GpuModel
name: A100-80G
vendor: nvidia
family: A100
memory: 80G
reported_names: {NVIDIA A100-SXM4-80GB: sxm, NVIDIA A100 80GB PCIe: pcie}
---
kind: GpuModel
name: A800-40G
vendor: nvidia
family: A800
memory: 40G
reported_names: {NVIDIA A800-SXM4-40GB: sxm, NVIDIA A800 40GB Active: pcie}
---
kind: GpuModel
name: A800-80G
vendor: nvidia
family: A800
memory: 80G
reported_names:
  NVIDIA A800-SXM4-80GB: sxm
  NVIDIA A800 80GB PCIe: pcie
  NVIDIA A800 80GB PCIe LC: pcie
---
kind: GpuModel
name: A40
vendor: nvidia
memory: 48G
reported_memory: 46068M
reported_names: {NVIDIA A40: pcie}
---
kind: GpuModel
name: A30
vendor: nvidia
memory: 24G
reported_names: {NVIDIA A30: pcie}
---
kind: GpuModel
name: A10
vendor: nvidia
memory: 24G
reported_memory: 23028M
reported_names: {NVIDIA A10: pcie}
---
kind: GpuModel
name: L40S
vendor: nvidia
memory: 48G
reported_memory: 46068M
reported_names: {NVIDIA L40S: pcie}
---
kind: GpuModel
name: L40
vendor: nvidia
memory: 48G
reported_memory: 46068M
reported_names: {NVIDIA L40: pcie}
---
kind: GpuModel
name: L20
vendor: nvidia
memory: 48G
reported_memory: 46068M
reported_names: {NVIDIA L20: pcie}
---
kind: GpuModel
name: L4
vendor: nvidia
memory: 24G
reported_memory: 23034M
reported_names: {NVIDIA L4: pcie}
---
kind: GpuModel
name: T4
vendor: nvidia
memory: 16G
reported_memory: 15360M
reported_names: {Tesla T4: pcie}
---
kind: GpuModel
name: V100-16G
vendor: nvidia
family: V100
memory: 16G
reported_names: {Tesla V100-SXM2-16GB: sxm, Tesla V100-PCIE-16GB: pcie}
---
kind: GpuModel
name: V100-32G
vendor: nvidia
family: V100
memory: 32G
reported_names: {Tesla V100-SXM2-32GB: sxm, Tesla V100-PCIE-32GB: pcie}
---
kind: GpuModel
name: P100
vendor: nvidia
memory: 16G
reported_names: {Tesla P100-PCIE-16GB: pcie}
---
kind: GpuModel
name: K80
vendor: nvidia
memory: 12G  # each of a board's two devices
reported_memory: 11441M
reported_names: {Tesla K80: pcie}
---
# NVIDIA, workstation and consumer
kind: GpuModel
name: PRO6000
vendor: nvidia
memory: 96G
reported_memory: 97887M
reported_names:
  NVIDIA RTX PRO 6000 Blackwell Server Edition: pcie
  NVIDIA RTX PRO 6000 Blackwell Workstation Edition: pcie
  NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition: pcie
---
kind: GpuModel
name: PRO6000D
vendor: nvidia
memory: 84G
reported_memory: 85651M
reported_names: {NVIDIA RTX 6000D: pcie}
---
kind: GpuModel
name: RTX5090
vendor: nvidia
memory: 32G
reported_memory: 32607M
reported_names: {NVIDIA GeForce RTX 5090: pcie}
---
kind: GpuModel
name: RTX4090-24G
vendor: nvidia
family: RTX4090
memory: 24G
reported_memory: 24564M
reported_names: {NVIDIA GeForce RTX 4090: pcie}
---
kind: GpuModel
name: RTX4090-48G
vendor: nvidia
family: RTX4090
memory: 48G  # a modified card: only its size tells it apart
reported_memory: 49140M
reported_names: {NVIDIA GeForce RTX 4090: pcie}
---
kind: GpuModel
name: RTX3090
vendor: nvidia
memory: 24G
reported_names: {NVIDIA GeForce RTX 3090: pcie}
---
# AMD
kind: GpuModel
name: MI300X
vendor: amd
memory: 192G
reported_memory: 196592M
reported_names:
  AMD Instinct MI300X: null
  AMD Instinct MI300X OAM: null
  AMD Instinct MI300X VF: null
---
kind: GpuModel
name: MI250
vendor: amd
memory: 64G  # each of a module's two devices
reported_memory: 65520M
reported_names: {AMD Instinct MI250X/MI250: null}
---
kind: GpuModel
name: RX7900XTX
vendor: amd
memory: 24G
reported_memory: 24560M
reported_names:
  Radeon RX 7900 XTX: pcie
  "Navi 31 [Radeon RX 7900 XT/7900 XTX]": pcie
---
# Huawei Ascend
kind: GpuModel
name: 910B-32G
vendor: ascend
family: 910B
memory: 32G
reported_names: {910B4: null}
---
kind: GpuModel
name: 910B-64G
vendor: ascend
family: 910B
memory: 64G
reported_names: {910B2: null, 910B2C: null, 910B3: null, 910B4-1: null}
---
kind: GpuModel
name: 310P
vendor: ascend
memory: 24G
reported_memory: 21525M
reported_names: {310P3: pcie}
---
# Moore Threads
kind: GpuModel
name: S4000
vendor: mthreads
memory: 48G
reported_names: {MTT S4000: pcie}
---
# Hygon
kind: GpuModel
name: BW1000
vendor: hygon
memory: 64G
reported_memory: 65520M
reported_names: {BW: null}
---
kind: GpuModel
name: K100-AI
vendor: hygon
memory: 64G
reported_memory: 65520M
reported_names: {K100_AI: pcie, K500SM_AI: pcie}
---
# Kunlunxin
kind: GpuModel
name: P800
vendor: kunlunxin
memory: 96G
reported_names: {P800 OAM: null, P800 PCIe: pcie}
