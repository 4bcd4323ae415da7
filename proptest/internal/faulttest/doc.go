// Package faulttest runs kassign and stock consumers through topic, broker, connection and latency faults, on kfake
// and on Apache Kafka. It imports only public kassign packages, so it can also be run against an earlier release.
package faulttest
