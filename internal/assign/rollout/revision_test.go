package rollout

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseReplicaSetName(t *testing.T) {
	long := strings.Repeat("a", 47)
	for podName, expected := range map[string]string{
		"order-worker-7d4b9c8f56-x2k9q":  "order-worker-7d4b9c8f56",
		"w-5c689d88b-7zq4n":              "w-5c689d88b",
		long + "-7d4b9c8f56x2k9q":        long + "-7d4b9c8f56", // the cut removes the hyphen
		long + "aaaaaa-7d4bx2k9q":        long + "aaaaaa-7d4b",
		long + "aaaaaaaaaaax2k9q":        "", // the cut removes the hash
		"order-worker-0":                 "", // StatefulSet
		"order-worker-x2k9q":             "", // DaemonSet or Job
		"report-29384756-x2k9q":          "", // CronJob
		"ip-10-0-45-67":                  "",
		"gke-prod-pool-1a2b3c4d-x2k9q":   "",
		"order-worker-7d4b9c8f56-x2k9qq": "",
		"":                               "",
	} {
		assert.Equal(t, expected, parseReplicaSetName(podName), podName)
	}
}

func TestSelectRevision(t *testing.T) {
	const podName = "worker-7d4b9c8f56-x2k9q"
	environment := map[string]string{"KUBERNETES_SERVICE_HOST": "kubernetes.default", "K_REVISION": "worker-00042"}
	getenv := func(key string) string { return environment[key] }
	buildInfo := &debug.BuildInfo{Settings: []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "abc123"}}}
	assert.Equal(t, "worker-7d4b9c8f56", selectRevision(podName, getenv, buildInfo))
	assert.Equal(t, "worker-00042", selectRevision("worker-0", getenv, buildInfo))
	clear(environment)
	assert.Equal(t, "abc123", selectRevision(podName, getenv, buildInfo), "outside Kubernetes")
	assert.Empty(t, selectRevision(podName, getenv, new(debug.BuildInfo)))
	assert.Empty(t, selectRevision(podName, getenv, nil))
}

func TestHashRevision(t *testing.T) {
	assert.Equal(t, NoRevision, HashRevision(""))
	assert.Equal(t, Revision(0xe40c292c), HashRevision("a"), "the FNV-1a test vector")
}
