# One worker on a GPU machine. `join` starts it once for each GPU.
services:
  gpu:
    extends: { file: ../deploy/service.yml, service: gpu }
    env_file: ${SEQUESTER_SETTINGS:?start it with gpu-runner/join}
