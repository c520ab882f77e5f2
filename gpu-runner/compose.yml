# An overlay for a server that has a GPU itself: docker compose -f docker-compose.yml -f gpu-runner/compose.yml up
services:
  gpu:
    extends: { file: deploy/service.yml, service: gpu }
    env_file: [{ path: .env, required: false }]
    environment:
      SEQUESTER_PUBLIC_URL: ${SEQUESTER_PUBLIC_URL:-https://${SEQUESTER_DOMAIN:-localhost}}
    volumes: [secrets:/secrets:ro]
    networks: [back]
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
