# Running at the power cap is normal under load, and is no alert.
groups:
  - name: wattlap
    rules:
      - alert: WattlapDaemonDown
        expr: up{job="wattlap"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The wattlap daemon on {{ $labels.instance }} does not answer
      - alert: WattlapNoCards
        expr: wattlap_cards_found == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The daemon on {{ $labels.instance }} has found no card
      - alert: WattlapCardNotAnswering
        expr: wattlap_gpu_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} does not answer
      - alert: WattlapThermalThrottling
        expr: max without (cause) (rate(wattlap_gpu_throttle_seconds_total{cause=~"prochot|.*_thermal"}[2m])) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} is held back by heat
      - alert: WattlapUncorrectableEcc
        expr: increase(wattlap_gpu_ecc_errors_total{kind="uncorrectable"}[1h]) > 0
        labels:
          severity: critical
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} had an uncorrectable ECC error in the last hour
      - alert: WattlapCardFailing
        expr: wattlap_gpu_health_status == 2
        labels:
          severity: critical
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} fails a {{ $labels.system }} check; see 'wattlap health'
      - alert: WattlapPolicyFiring
        expr: wattlap_gpu_policy_firing == 1
        labels:
          severity: warning
        annotations:
          summary: Policy {{ $labels.policy }} is firing on card {{ $labels.gpu }} of {{ $labels.instance }}
      - alert: WattlapXid
        expr: increase(wattlap_gpu_xid_errors_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} had an XID error; the kernel's log has its code
      - alert: WattlapPcieReplays
        expr: rate(wattlap_gpu_pcie_replays_total[2m]) * 60 > 30
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} has over 30 PCIe replays a minute
      - alert: WattlapTargetNotHeld
        expr: wattlap_gpu_target_failed == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Card {{ $labels.gpu }} of {{ $labels.instance }} is off its target; see 'wattlap target get'
      - alert: WattlapSamplesMissed
        expr: rate(wattlap_samples_missed_total[5m]) / (rate(wattlap_samples_missed_total[5m]) + rate(wattlap_samples_total[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The daemon on {{ $labels.instance }} misses over 5% of its samples
      - alert: WattlapStateSetAside
        expr: wattlap_state_files_set_aside > 0
        labels:
          severity: warning
        annotations:
          summary: The daemon on {{ $labels.instance }} set a corrupt state file aside; its log names it
