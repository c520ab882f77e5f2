# What every service that runs Sequester extends.
services:
  sequester:
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    security_opt: [no-new-privileges]
    cap_drop: [ALL]
    # For the entrypoint until it gives up root, and for init to pass a signal on to another user.
    cap_add: [CHOWN, DAC_READ_SEARCH, FOWNER, KILL, SETGID, SETUID]
    environment:
      SEQUESTER_HOME: ${SEQUESTER_DATA:-/var/lib/sequester}
    volumes:
      # The engine mounts a run's folders by the worker's path, so it must be the same on the host.
      - ${SEQUESTER_DATA:-/var/lib/sequester}:${SEQUESTER_DATA:-/var/lib/sequester}
    logging:
      driver: local # which rotates

  worker:
    extends: sequester
    healthcheck:
      test: [CMD, sequester, doctor, --only, worker]
      interval: 30s
      start_period: 2m

  heavy:
    extends: worker
    environment:
      DOCKER_HOST: unix:///var/run/docker.sock
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

  gpu:
    extends: heavy
    image: ${SEQUESTER_GPU_IMAGE:-localhost/sequester-gpu}
    build:
      context: ..
      dockerfile: gpu-runner/Dockerfile
      args:
        BASE: ${PYTHON_IMAGE:-python:3.11-slim-bookworm}
        TORCH_INDEX: ${CUDA_TORCH_INDEX:-}
    environment:
      CUDA_VISIBLE_DEVICES: ${SEQUESTER_GPU:-0}
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
