package faulttest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestNeverWorseThanStock(t *testing.T) {
	runCases(t, NewDifferentialCases(func(t *testing.T) *Cluster { return startFakeCluster(t, kfake.NumBrokers(3)) }, 1, 1))
}
