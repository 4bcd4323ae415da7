# Every key and action of version 1. Later releases must read this file as it is.
version: 1
topics:
  - {name: orders, partitions: 12}
  - {name: audit, partitions: 2, racks: [east, west]}
layout: A
racks: [east, west]
capacities: [1, 2]
static: true
seed: 3
timing:
  initial_delay: 2s
  session_timeout: 10s
  rebalance_timeout: 30s
  heartbeat: 1s
  jitter: 500ms
  latency: 5ms
strategies: [kassign/balance-aware-sticky, franz-go/range, sarama/roundrobin]
steps:
  - {action: start, machines: 6, batch: 3}
  - {action: restart, machines: 2, skip: 1, duration: 5s}
  - {action: replace, machines: 1}
  - {action: surge, machines: 1}
  - {action: pause, machines: 1, duration: 15s, interval: 1s}
  - {action: lose-replies, duration: 5s}
  - {action: crash, machines: 1}
  - {action: stop, machines: 1}
  - {action: create-topic, topic: returns, partitions: 3}
  - {action: subscribe, topic: returns}
  - {action: grow-topic, topic: returns, partitions: 5}
  - {action: unsubscribe, topic: audit}
  - {action: delete-topic, topic: audit}
  - {action: rebalance}
