# docker compose up --detach --build. Settings go in .env: see docs/deployment.md.
name: sequester

x-sequester: &sequester
  image: &image ${SEQUESTER_IMAGE:-localhost/sequester-server}
  pull_policy: never # `secrets` builds it
  extends: { file: deploy/service.yml, service: sequester }
  env_file: [{ path: .env, required: false }]
  environment: &environment
    SEQUESTER_PUBLIC_URL: ${SEQUESTER_PUBLIC_URL:-https://${SEQUESTER_DOMAIN:-localhost}}
  volumes: [secrets:/secrets:ro]
  networks: [back]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges]
  logging: { driver: local }

services:
  proxy:
    <<: *service
    image: ${CADDY_IMAGE:-caddy:2.11}
    ports: ["${HTTP_PORT:-80}:80", "${HTTPS_PORT:-443}:443"]
    environment:
      SEQUESTER_DOMAIN: ${SEQUESTER_DOMAIN:-localhost}
      SEQUESTER_TLS: ${SEQUESTER_TLS:-automatic}
      SEQUESTER_PROXIES: ${SEQUESTER_PROXIES:-127.0.0.1}
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - ${SEQUESTER_CERTIFICATES:-./certificates}:/certificates:ro
      - proxy:/data
    networks: [front]
    depends_on:
      api: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:2020]
      interval: 5s

  api:
    <<: *sequester
    command: [serve, --host, 0.0.0.0, --no-workers]
    environment:
      <<: *environment
      FORWARDED_ALLOW_IPS: "*" # it has no published port, and the proxy replaces what clients send
    volumes: [secrets:/secrets:ro, "${SEQUESTER_BACKUPS:-/var/backups/sequester}:/backups"]
    networks: [front, back]
    healthcheck:
      test: [CMD, python3, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 5s
      start_period: 2m

  light:
    <<: *sequester
    extends: { file: deploy/service.yml, service: worker }
    command: [worker, --queue, light]

  heavy:
    <<: *sequester
    extends: { file: deploy/service.yml, service: heavy }
    command: [worker, --queue, heavy, --device, cpu]

  migrate:
    <<: *sequester
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  secrets:
    image: *image
    build:
      context: .
      args:
        BASE: ${PYTHON_IMAGE:-python:3.11-slim-bookworm}
        EXTRA: ${SEQUESTER_EXTRA:-worker}
    entrypoint: [sequester-secrets]
    network_mode: none
    volumes: [secrets:/secrets]

  postgres:
    <<: *service
    image: ${POSTGRES_IMAGE:-postgres:17}
    command: [postgres, -c, max_connections=300]
    shm_size: 256m
    environment:
      POSTGRES_USER: sequester
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes: [secrets:/secrets:ro, database:/var/lib/postgresql/data]
    networks: [back]
    depends_on: &after-secrets
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # By TCP, since the server that sets the database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sequester]
      interval: 5s
      start_period: 2m

  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7}
    command: [redis-server, /secrets/redis.conf]
    volumes: [secrets:/secrets:ro]
    networks: [back]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis) redis-cli ping | grep PONG"]
      interval: 5s

networks:
  front:
  back:

volumes:
  database:
  proxy:
  secrets:
