# For the monitoring profile of docker-compose.yml.
apiVersion: 1
providers:
  - name: controllerd
    type: file
    options: {path: /etc/dashboards}
