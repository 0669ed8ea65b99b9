# The bot behind Caddy. docs/install.md has the steps; the variables come from a file called .env beside this one.
name: gpudibs

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: ${GPUDIBS_EXTRAS:-} # [postgres], to use PostgreSQL

services:
  bot:
    <<: *image
    restart: unless-stopped
    environment:
      GPUDIBS_TEAMS_SECRET: ${GPUDIBS_TEAMS_SECRET:?set it in deploy/.env}
      GPUDIBS_METRICS_TOKEN: ${GPUDIBS_METRICS_TOKEN:-}
      PGPASSWORD: ${PGPASSWORD:-}
    volumes:
      - ./config:/etc/gpudibs:ro
      - database:/var/lib/gpudibs
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  caddy:
    image: caddy:2
    restart: unless-stopped
    depends_on: [bot]
    environment:
      GPUDIBS_ADDRESS: ${GPUDIBS_ADDRESS:?set it in deploy/.env}
      GPUDIBS_UPSTREAM: bot:3978
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  # docker compose run --rm init
  init:
    <<: *image
    profiles: [setup]
    user: root # Docker makes ./config as root
    network_mode: none
    working_dir: /etc/gpudibs
    entrypoint: [gpudibs, init, --host, 0.0.0.0, --database, /var/lib/gpudibs/gpudibs.db]
    volumes:
      - ./config:/etc/gpudibs

volumes:
  database:
  certificates:
