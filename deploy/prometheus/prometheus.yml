# For the monitoring profile of docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: controllerd
    static_configs:
      - targets: ["controller-1:9404", "controller-2:9404", "controller-3:9404"]
