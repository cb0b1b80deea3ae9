global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: ops-console
    static_configs:
      - targets: ["127.0.0.1:19464"]  # metrics.listen in config.toml
