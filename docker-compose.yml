# docker compose up                                            with simulated brokers
# docker compose --profile kafka up                            with stock brokers instead
# docker compose --profile simulated --profile monitoring up   with Prometheus and Grafana
#
# The status page is at http://localhost:9404. See docs/deployment.md.
name: controllerd

x-cluster: &cluster
  CLUSTER_ID: ${CLUSTER_ID:-4L6g3nShT-eMCtK--X86sw}
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@controller-1:9093,2@controller-2:9093,3@controller-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER

# Each service has an image of its own name, which is always built, never pulled.
x-controllerd: &controllerd
  build:
    context: .
    target: ${CONTROLLERD_TARGET:-compiled}
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped

x-controller-environment: &controller-environment
  <<: *cluster
  KAFKA_LISTENERS: CONTROLLER://:9093
  # For commands: docker compose exec controller-1 controllerd status
  CONTROLLERD_BOOTSTRAP_CONTROLLER: &controllers controller-1:9093,controller-2:9093,controller-3:9093

x-controller: &controller
  <<: *controllerd
  healthcheck:
    test: [CMD, controllerd, health]
    interval: 2s
    timeout: 6s
    start_period: 1m

x-kafka-environment: &kafka-environment
  <<: *cluster
  KAFKA_PROCESS_ROLES: broker
  KAFKA_LISTENERS: PLAINTEXT://:19092,HOST://:9092
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
  KAFKA_LOG_DIRS: /var/lib/kafka/data

x-kafka: &kafka
  image: apache/kafka:${KAFKA_VERSION:-4.4.0}
  profiles: [kafka]
  restart: unless-stopped
  stop_grace_period: 1m # for a controlled shutdown
  depends_on: # on all three, so that brokers stop while they still have a quorum
    controller-1: {condition: service_healthy}
    controller-2: {condition: service_healthy}
    controller-3: {condition: service_healthy}

services:
  controller-1:
    <<: *controller
    environment:
      <<: *controller-environment
      KAFKA_NODE_ID: 1
    ports: ["127.0.0.1:9404:9404"]
    volumes: ["controller-1:/var/lib/kafka/data"]

  controller-2:
    <<: *controller
    environment:
      <<: *controller-environment
      KAFKA_NODE_ID: 2
    ports: ["127.0.0.1:9405:9404"]
    volumes: ["controller-2:/var/lib/kafka/data"]

  controller-3:
    <<: *controller
    environment:
      <<: *controller-environment
      KAFKA_NODE_ID: 3
    ports: ["127.0.0.1:9406:9404"]
    volumes: ["controller-3:/var/lib/kafka/data"]

  brokers:
    <<: *controllerd
    profiles: ["", simulated] # "" is the profile in force when none is named
    command: [dev, brokers, --count=3, --first-id=101, "--listen=:9092", "--advertise=brokers:9092"]
    environment:
      CONTROLLERD_BOOTSTRAP_CONTROLLER: *controllers
    depends_on: [controller-1, controller-2, controller-3] # so that they stop first, and cleanly
    healthcheck:
      disable: true # the image's is for a controller

  kafka-1:
    <<: *kafka
    environment:
      <<: *kafka-environment
      KAFKA_NODE_ID: 4
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-1:19092,HOST://localhost:29092
    ports: ["127.0.0.1:29092:9092"]
    volumes: ["kafka-1:/var/lib/kafka/data"]

  kafka-2:
    <<: *kafka
    environment:
      <<: *kafka-environment
      KAFKA_NODE_ID: 5
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-2:19092,HOST://localhost:39092
    ports: ["127.0.0.1:39092:9092"]
    volumes: ["kafka-2:/var/lib/kafka/data"]

  kafka-3:
    <<: *kafka
    environment:
      <<: *kafka-environment
      KAFKA_NODE_ID: 6
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-3:19092,HOST://localhost:49092
    ports: ["127.0.0.1:49092:9092"]
    volumes: ["kafka-3:/var/lib/kafka/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/controllerd.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/controllerd.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/dashboards/controllerd.json:ro

volumes:
  controller-1:
  controller-2:
  controller-3:
  kafka-1:
  kafka-2:
  kafka-3:
