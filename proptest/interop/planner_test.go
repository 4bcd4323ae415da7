//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// planner plans one round without a broker. It repeats for benchTime and reports the minimum duration.
type planner func(members []strategies.Member, topics []strategies.Topic, budget time.Duration) (roundResult, error)

type roundResult struct {
	// owned has each member's assignment, in input order.
	owned    []map[string][]int32
	duration time.Duration
}

func newKassignPlanner(strategy strategies.Strategy, client *offline.Client) planner {
	return func(members []strategies.Member, topics []strategies.Topic, benchTime time.Duration) (roundResult, error) {
		group := offline.Group{Cluster: offline.NewClusterFromTopics(topics)}
		for _, m := range members {
			assignor := client.NewKassignAssignor(strategy, offline.MemberConfig{Member: &m, Cluster: group.Cluster, UseOldestVersion: true})
			group.Members = append(group.Members, &offline.Member{Member: m, Assignor: assignor})
		}
		round, _, err := group.PrepareRound()
		if err != nil {
			return roundResult{}, err
		}
		var result roundResult
		if result.duration, err = measureMinDuration(round.Plan, benchTime); err != nil {
			return roundResult{}, err
		}
		_, err = group.SyncRound(round)
		for _, m := range group.Members {
			result.owned = append(result.owned, m.Owned)
		}
		return result, err
	}
}

func measureMinDuration(work func() error, benchTime time.Duration) (time.Duration, error) {
	var times []time.Duration
	for end := time.Now().Add(benchTime); times == nil || time.Now().Before(end); {
		start := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	return slices.Min(times), nil
}

// The messages of driver/Planner.java. Owners has a member index, or -1, per partition. Members with the same topics
// share a subscription.
type (
	javaRequest struct {
		Assignor      string         `json:"assignor"`
		Topics        []javaTopic    `json:"topics"`
		Subscriptions [][]string     `json:"subscriptions"`
		Members       []javaConsumer `json:"members"`
		BenchTime     time.Duration  `json:"benchTime"`
	}
	javaTopic struct {
		Name   string     `json:"name"`
		Owners []int      `json:"owners"`
		Racks  [][]string `json:"racks"`
	}
	javaConsumer struct {
		ID           string `json:"id"`
		InstanceID   string `json:"instanceId"`
		Rack         string `json:"rack"`
		Subscription int    `json:"subscription"`
	}
	javaResponse struct {
		Owners [][]int       `json:"owners"`
		Time   time.Duration `json:"time"`
	}
)

var errPlanTimeout = errors.New("plan timed out")

// startJavaPlanner runs an assignor, given by class name or "uniform", in one JVM for the whole test. Java's assignors
// cannot be interrupted, so a request that exceeds timeout kills the JVM and returns errPlanTimeout.
func startJavaPlanner(t *testing.T, assignor string, timeout time.Duration) planner {
	ctx, kill := context.WithCancelCause(t.Context())
	process := exec.CommandContext(ctx, "java", "-Xmx4g", "-Dfile.encoding=UTF-8", javaLogLevelFlag, "-cp", javaClasspath, "Planner")
	process.Stderr = os.Stderr
	requests, inErr := process.StdinPipe()
	responses, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() }) // killeader then
	return func(members []strategies.Member, topics []strategies.Topic, benchTime time.Duration) (roundResult, error) {
		request := newJavaRequest(members, topics)
		request.Assignor, request.BenchTime = assignor, benchTime
		defer time.AfterFunc(timeout+benchTime, func() { kill(errPlanTimeout) }).Stop()
		result, err := sendJavaRequest(request, requests, responses)
		return result, errors.Join(context.Cause(ctx), err)
	}
}

func newJavaRequest(members []strategies.Member, topics []strategies.Topic) javaRequest {
	var request javaRequest
	owners, subscriptions := map[string][]int{}, map[string]int{}
	for _, topic := range topics {
		owners[topic.Name] = slices.Repeat([]int{-1}, topic.Partitions)
		request.Topics = append(request.Topics, javaTopic{topic.Name, owners[topic.Name], topic.Racks})
	}
	for number, m := range members {
		key := strings.Join(m.Topics, ",")
		if _, known := subscriptions[key]; !known {
			subscriptions[key] = len(subscriptions)
			request.Subscriptions = append(request.Subscriptions, append([]string{}, m.Topics...))
		}
		request.Members = append(request.Members, javaConsumer{m.ID, m.InstanceID, m.Rack, subscriptions[key]})
		for topic, partitions := range m.Owned {
			for _, partition := range partitions {
				owners[topic][partition] = number
			}
		}
	}
	return request
}

func sendJavaRequest(request javaRequest, requests io.Writer, responses io.Reader) (roundResult, error) {
	if err := json.NewEncoder(requests).Encode(request); err != nil {
		return roundResult{}, err
	}
	var response javaResponse
	if err := json.NewDecoder(responses).Decode(&response); err != nil {
		return roundResult{}, err
	}
	result := roundResult{duration: response.Time}
	for range request.Members {
		result.owned = append(result.owned, map[string][]int32{})
	}
	for t, owners := range response.Owners {
		topic := request.Topics[t].Name
		for partition, owner := range owners {
			if owner >= 0 {
				result.owned[owner][topic] = append(result.owned[owner][topic], int32(partition))
			}
		}
	}
	return result, nil
}
