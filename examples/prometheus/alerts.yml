groups:
  - name: kassign
    rules:
      # A deploy runs the fallback until its last old member has left.
      - alert: KassignNotInForce
        expr: min by (group, strategy, protocol) (kassign_in_force) == 0
        for: 30m
        annotations:
          summary: "Group {{ $labels.group }} runs {{ $labels.protocol }} rather than kassign's {{ $labels.strategy }}"

      # This assumes that all members of a group read the same topics.
      - alert: KassignUnevenPartitions
        expr: |
          max by (group) (kassign_assigned_partitions{strategy!="load-aware-sticky"} / kassign_capacity)
            - min by (group) (kassign_assigned_partitions{strategy!="load-aware-sticky"} / kassign_capacity) > 1
        for: 15m
        annotations:
          summary: "Members of group {{ $labels.group }} differ by {{ $value }} partitions"

      # The leader's figure allows for the cost factors with which it relieves a slow member.
      - alert: KassignUnevenTraffic
        expr: max by (group) (kassign_load_ratio{extreme="peak"}) > 1.25
        for: 30m
        annotations:
          summary: "A member of group {{ $labels.group }} has {{ $value | printf \"%.2f\" }} times its share"

      # LoadAware normally relieves a saturated member within a few minutes.
      - alert: KassignMemberSaturated
        expr: max by (group, host) (kassign_member_saturated) > 0 unless on (group) kassign_lacks_capacity == 1
        for: 10m
        annotations:
          summary: "Host {{ $labels.host }} of group {{ $labels.group }} cannot keep up"

      - alert: KassignPartitionStalled
        expr: max by (group, topic, partition) (kassign_partition_stalled) > 0
        for: 10m
        annotations:
          summary: "Group {{ $labels.group }} has stopped committing {{ $labels.topic }}/{{ $labels.partition }}"

      - alert: KassignLacksCapacity
        expr: max by (group) (kassign_lacks_capacity) > 0
        for: 10m
        annotations:
          summary: "Group {{ $labels.group }} needs more members"

      - alert: KassignCannotPlan
        expr: sum by (group) (increase(kassign_plans_total{result="error"}[5m])) > 0
        annotations:
          summary: "The leader of group {{ $labels.group }} fails to plan; its log says why"
