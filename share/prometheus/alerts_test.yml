# promtool test rules alerts_test.yml
# In each case the instance "bad" must fire, and "good" must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'up{instance="bad",job="wattlap"}'
        values: 1 0x30
      - series: 'up{instance="good",job="wattlap"}'
        values: 1x18 0 0 1
      - series: 'up{instance="good",job="other"}'
        values: 0x30
    alert_rule_test:
      - alertname: WattlapDaemonDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, job: wattlap}
            exp_annotations:
              summary: The wattlap daemon on bad does not answer
  - interval: 1m
    input_series:
      - series: 'wattlap_cards_found{instance="bad"}'
        values: 0x30
      - series: 'wattlap_cards_found{instance="good"}'
        values: 0 1x30
    alert_rule_test:
      - alertname: WattlapNoCards
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The daemon on bad has found no card
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_up{instance="bad",gpu="0"}'
        values: 1 0x30
      - series: 'wattlap_gpu_up{instance="good",gpu="0"}'
        values: 1x19 0 1
    alert_rule_test:
      - alertname: WattlapCardNotAnswering
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, gpu: "0"}
            exp_annotations:
              summary: Card 0 of bad does not answer
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_throttle_seconds_total{instance="bad",gpu="0",cause="hbm_thermal"}'
        values: 0+12x30
      - series: 'wattlap_gpu_throttle_seconds_total{instance="bad",gpu="0",cause="prochot"}'
        values: 0+6x30
      - series: 'wattlap_gpu_throttle_seconds_total{instance="good",gpu="0",cause="power"}'
        values: 0+60x30
      - series: 'wattlap_gpu_throttle_seconds_total{instance="good",gpu="0",cause="sw_thermal"}'
        values: 0+1x30
    alert_rule_test:
      - alertname: WattlapThermalThrottling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: "0"}
            exp_annotations:
              summary: Card 0 of bad is held back by heat
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_ecc_errors_total{instance="bad",gpu="0",kind="uncorrectable"}'
        values: 1x10 2x20
      - series: 'wattlap_gpu_ecc_errors_total{instance="good",gpu="0",kind="uncorrectable"}'
        values: 1x30
      - series: 'wattlap_gpu_ecc_errors_total{instance="good",gpu="0",kind="correctable"}'
        values: 0+5x30
    alert_rule_test:
      - alertname: WattlapUncorrectableEcc
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, gpu: "0", kind: uncorrectable}
            exp_annotations:
              summary: Card 0 of bad had an uncorrectable ECC error in the last hour
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_xid_errors_total{instance="bad",gpu="0"}'
        values: 0x10 1x20
      - series: 'wattlap_gpu_xid_errors_total{instance="good",gpu="0"}'
        values: 0 3x10 0x20
    alert_rule_test:
      - alertname: WattlapXid
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: "0"}
            exp_annotations:
              summary: Card 0 of bad had an XID error; the kernel's log has its code
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_pcie_replays_total{instance="bad",gpu="0"}'
        values: 0+40x30
      - series: 'wattlap_gpu_pcie_replays_total{instance="good",gpu="0"}'
        values: 9000+20x30
    alert_rule_test:
      - alertname: WattlapPcieReplays
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: "0"}
            exp_annotations:
              summary: Card 0 of bad has over 30 PCIe replays a minute
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_target_failed{instance="bad",gpu="0"}'
        values: 0 1x30
      - series: 'wattlap_gpu_target_failed{instance="good",gpu="0"}'
        values: 0x19 1 0
    alert_rule_test:
      - alertname: WattlapTargetNotHeld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: "0"}
            exp_annotations:
              summary: Card 0 of bad is off its target; see 'wattlap target get'
  - interval: 1m
    input_series:
      - series: 'wattlap_samples_missed_total{instance="bad"}'
        values: 0+600x30
      - series: 'wattlap_samples_total{instance="bad"}'
        values: 5x30
      - series: 'wattlap_samples_missed_total{instance="good"}'
        values: 0+6x30
      - series: 'wattlap_samples_total{instance="good"}'
        values: 0+594x30
    alert_rule_test:
      - alertname: WattlapSamplesMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The daemon on bad misses over 5% of its samples
  - interval: 1m
    input_series:
      - series: 'wattlap_state_files_set_aside{instance="bad"}'
        values: 1x30
      - series: 'wattlap_state_files_set_aside{instance="good"}'
        values: 0x30
    alert_rule_test:
      - alertname: WattlapStateSetAside
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: The daemon on bad set a corrupt state file aside; its log names it
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_health_status{instance="bad",gpu="0",system="memory"}'
        values: 0x10 2x20
      - series: 'wattlap_gpu_health_status{instance="good",gpu="0",system="pcie"}'
        values: 2x10 1x20
    alert_rule_test:
      - alertname: WattlapCardFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, gpu: "0", system: memory}
            exp_annotations:
              summary: Card 0 of bad fails a memory check; see 'wattlap health'
  - interval: 1m
    input_series:
      - series: 'wattlap_gpu_policy_firing{instance="bad",gpu="0",policy="hot"}'
        values: 0x10 1x20
      - series: 'wattlap_gpu_policy_firing{instance="good",gpu="0",policy="hot"}'
        values: 1x10 0x20
    alert_rule_test:
      - alertname: WattlapPolicyFiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, gpu: "0", policy: hot}
            exp_annotations:
              summary: Policy hot is firing on card 0 of bad
