# An example. WattlapDaemonDown relies on the job's name.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: wattlap
    static_configs:
      - targets: ["127.0.0.1:9402"]
