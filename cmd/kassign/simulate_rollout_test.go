package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/internal/cli/simulate"
)

func TestKubernetesDeployReportsOwnerChangesFirst(t *testing.T) {
	args := buildTwelveMachineArgs(balanceAwareFlag, "--max-surge=1", "--max-unavailable=0")
	assert.Regexp(t, `^Deploy [^\n]*\n( .*\n)*-[- ]+\nOwner changes +72\nChanges per partition +1.00\nMost for one partition +1\n`, requireSuccess(t, args...))
	deploy := runAndDecodeJSON[simulate.Report](t, args...).Runs[0].Deploy
	assert.Equal(t, []int{72, 1, 0}, []int{deploy.OwnerChanges, deploy.MaxOwnerChanges, deploy.Moves})
}

func TestScenarioFileDeploysACanary(t *testing.T) {
	file := writeTempFile(t, `{version: 1, layout: A, topics: [{name: t, partitions: 24}], steps: [{action: start, machines: 6},
  {action: deploy, machines: 1, max_surge: 1, max_unavailable: 0%, startup_delay: 1s, readiness_delay: 5m}]}`)
	deploy := runAndDecodeJSON[simulate.Report](t, "simulate", file, balanceAwareFlag).Runs[0].Deploy
	assert.Equal(t, 3, deploy.Moves, "the canary gets its share when RolloutTimeout passes")
	assert.Equal(t, 4, deploy.Worst.Host, "until then it waits")
}

func TestSimulateRejectsInvalidDeployments(t *testing.T) {
	assertFailure(t, `--max-surge is "x"; it must be a count, or a percentage`, "simulate", "--max-surge=x")
	assertFailure(t, `--max-unavailable is "101%"`, "simulate", "--max-unavailable=101%")
	assertFailure(t, "no pod could be replaced", "simulate", "--max-surge=0", "--max-unavailable=0%")
	assertFailure(t, "--startup-delay is -1s", "simulate", "--startup-delay=-1s")
	assertFailure(t, "exclude --batch", "simulate", "--max-surge=1", "--batch=2")
	assertFailure(t, "it must be a count, or a percentage such as 25%", "simulate", writeTempFile(t, "{version: 1, steps: [{action: deploy, max_surge: [1]}]}"))
}
