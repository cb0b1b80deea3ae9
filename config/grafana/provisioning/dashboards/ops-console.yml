apiVersion: 1

providers:
  - name: ops-console
    type: file
    options:
      path: /etc/grafana/dashboards
