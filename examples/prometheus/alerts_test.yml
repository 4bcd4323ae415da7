rule_files: [alerts.yml]
tests:
  - name: a group on its fallback, beside one that is fine
    interval: 1m
    input_series:
      - {series: 'kassign_in_force{instance="a",group="off",strategy="s",protocol="range"}', values: 0x60}
      - {series: 'kassign_in_force{instance="b",group="on",strategy="s",protocol="s"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: KassignNotInForce}
      - eval_time: 40m
        alertname: KassignNotInForce
        exp_alerts:
          - exp_labels: {group: "off", strategy: s, protocol: range}
            exp_annotations: {summary: "Group off runs range rather than kassign's s"}

  - name: uneven partitions, beside a group that is even by capacity
    interval: 1m
    input_series:
      - {series: 'kassign_assigned_partitions{instance="a",group="skewed",strategy="s"}', values: 1x60}
      - {series: 'kassign_assigned_partitions{instance="b",group="skewed",strategy="s"}', values: 4x60}
      - {series: 'kassign_assigned_partitions{instance="c",group="even",strategy="s"}', values: 2x60}
      - {series: 'kassign_assigned_partitions{instance="d",group="even",strategy="s"}', values: 6x60}
      - {series: 'kassign_capacity{instance="a",group="skewed",strategy="s"}', values: 1x60}
      - {series: 'kassign_capacity{instance="b",group="skewed",strategy="s"}', values: 1x60}
      - {series: 'kassign_capacity{instance="c",group="even",strategy="s"}', values: 1x60}
      - {series: 'kassign_capacity{instance="d",group="even",strategy="s"}', values: 3x60}
    alert_rule_test:
      - eval_time: 20m
        alertname: KassignUnevenPartitions
        exp_alerts:
          - exp_labels: {group: skewed}
            exp_annotations: {summary: "Members of group skewed differ by 3 partitions"}

  - name: uneven traffic, beside a group below the minimum rate
    interval: 1m
    input_series:
      - {series: 'kassign_load_ratio{instance="a",group="hot",extreme="peak"}', values: 1.5x60}
      - {series: 'kassign_load_ratio{instance="c",group="quiet",extreme="peak"}', values: 0x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: KassignUnevenTraffic
        exp_alerts:
          - exp_labels: {group: hot}
            exp_annotations: {summary: "A member of group hot has 1.50 times its share"}

  - name: a saturated member, beside one that is relieved and a group that lacks capacity
    interval: 1m
    input_series:
      - {series: 'kassign_member_saturated{instance="a",group="g",host="slow"}', values: 1x60}
      - {series: 'kassign_member_saturated{instance="a",group="g",host="relieved"}', values: 1x5 0x55}
      - {series: 'kassign_lacks_capacity{instance="a",group="g"}', values: 0x60}
      - {series: 'kassign_member_saturated{instance="b",group="small",host="any"}', values: 1x60}
      - {series: 'kassign_lacks_capacity{instance="b",group="small"}', values: 1x60}
    alert_rule_test:
      - eval_time: 15m
        alertname: KassignMemberSaturated
        exp_alerts:
          - exp_labels: {group: g, host: slow}
            exp_annotations: {summary: "Host slow of group g cannot keep up"}
      - eval_time: 15m
        alertname: KassignLacksCapacity
        exp_alerts:
          - exp_labels: {group: small}
            exp_annotations: {summary: "Group small needs more members"}

  - name: a stalled partition
    interval: 1m
    input_series:
      - {series: 'kassign_partition_stalled{instance="a",group="g",topic="orders",partition="3"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 5m, alertname: KassignPartitionStalled}
      - eval_time: 15m
        alertname: KassignPartitionStalled
        exp_alerts:
          - exp_labels: {group: g, topic: orders, partition: "3"}
            exp_annotations: {summary: "Group g has stopped committing orders/3"}

  - name: a leader that fails
    interval: 1m
    input_series:
      - {series: 'kassign_plans_total{instance="a",group="g",result="error"}', values: 0x10 1+1x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: KassignCannotPlan}
      - eval_time: 15m
        alertname: KassignCannotPlan
        exp_alerts:
          - exp_labels: {group: g}
            exp_annotations: {summary: "The leader of group g fails to plan; its log says why"}
