# One of twelve machines runs at half speed for 20 minutes. The group is at 75% utilization.
version: 1
topics:
  - {name: orders, partitions: 96, traffic: {total: 9000, skew: 0.4}}
layout: one-consumer
consumption: {speed: 1000, restore_time: 5s}
strategies: [franz-go/cooperative-sticky, kassign/load-aware-sticky]
steps:
  - {action: start, machines: 12}
  - {action: wait, duration: 5m}
  - {action: set-speed, machines: 1, speed: 0.5, duration: 20m}
