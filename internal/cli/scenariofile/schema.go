package scenariofile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strconv"
	"time"
)

// document is the file format. Its keys are those of [sim.FieldError.Field]. A pointer
// field is a required key, and is nil if the key is missing.
type document struct {
	Version    *int      `json:"version"`
	Topics     []topic   `json:"topics"`
	Layout     string    `json:"layout"`
	Pods       int       `json:"pods"`
	Machines   []machine `json:"machines"`
	Groups     []string  `json:"groups"`
	Racks      []string  `json:"racks"`
	Capacities []int     `json:"capacities"`
	Static     bool      `json:"static"`
	Timing     timing    `json:"timing"`
	Seed       int       `json:"seed"`
	Strategies []string  `json:"strategies"`
	Steps      []step    `json:"steps"`

	Consumption consumption `json:"consumption"`
}

type topic struct {
	Name       string   `json:"name"`
	Partitions *int     `json:"partitions"`
	Racks      []string `json:"racks,omitempty"`
	Traffic    traffic  `json:"traffic,omitempty"`

	Cost    float64       `json:"cost,omitzero"`
	Backlog traffic       `json:"backlog,omitempty"`
	Delay   time.Duration `json:"delay,omitzero"`

	Batching batching `json:"batching,omitzero"`
	Job      job      `json:"job,omitzero"`
}

// batching is convertible to [sim.Batching].
type batching struct {
	Records   int `json:"records"`
	Producers int `json:"producers"`
}

// job is convertible to [sim.Job].
type job struct {
	Period     time.Duration `json:"period"`
	Duration   time.Duration `json:"duration"`
	Factor     float64       `json:"factor"`
	Partitions []int32       `json:"partitions"`
}

type machine struct {
	Name      string     `json:"name"`
	Consumers []consumer `json:"consumers"`
}

// consumer is convertible to [sim.Consumer].
type consumer struct {
	Group    string             `json:"group"`
	Topics   []string           `json:"topics,omitempty"`
	Owned    map[string][]int32 `json:"owned,omitempty"`
	Rack     string             `json:"rack,omitempty"`
	Capacity int                `json:"capacity,omitzero"`
	Static   bool               `json:"static,omitzero"`
}

// timing is convertible to [sim.Timing].
type timing struct {
	InitialDelay     time.Duration `json:"initial_delay"`
	SessionTimeout   time.Duration `json:"session_timeout"`
	RebalanceTimeout time.Duration `json:"rebalance_timeout"`
	Heartbeat        time.Duration `json:"heartbeat"`
	Jitter           time.Duration `json:"jitter"`
	Latency          time.Duration `json:"latency"`
}

// consumption is convertible to [sim.Consumption].
type consumption struct {
	Speed        float64       `json:"speed"`
	CommitPeriod time.Duration `json:"commit_period"`
	RestoreTime  time.Duration `json:"restore_time"`
}

type step struct {
	Action     string        `json:"action"`
	Machines   int           `json:"machines"`
	Skip       int           `json:"skip"`
	Batch      int           `json:"batch"`
	Duration   time.Duration `json:"duration"`
	Interval   time.Duration `json:"interval"`
	Topic      string        `json:"topic"`
	Partitions int           `json:"partitions"`
	Traffic    traffic       `json:"traffic"`
	Speed      float64       `json:"speed"`
	Partition  int           `json:"partition"`

	MaxSurge       podLimit      `json:"max_surge"`
	MaxUnavailable podLimit      `json:"max_unavailable"`
	StartupDelay   time.Duration `json:"startup_delay"`
	ReadinessDelay time.Duration `json:"readiness_delay"`
}

// podLimit is a count or a percentage, which [sim.Deployment] validates.
type podLimit string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *podLimit) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '0' && kind != '"' {
		return errors.New("it must be a count, or a percentage such as 25%")
	}
	token, err := decoder.ReadToken()
	*l = podLimit(token.String())
	return err
}

// traffic is either one rate per partition or a distribution.
type traffic struct {
	rates        []float64
	distribution *distribution
}

// distribution holds the arguments of [sim.SkewedTraffic].
type distribution struct {
	Total *float64 `json:"total"`
	Skew  float64  `json:"skew"`
	Seed  int      `json:"seed"`
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (t *traffic) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	switch decoder.PeekKind() {
	case '[':
		return json.UnmarshalDecode(decoder, &t.rates)
	case '{':
		return json.UnmarshalDecode(decoder, &t.distribution)
	}
	return errors.New("it must be a list with a rate for each partition, or keys such as {total: 5000, skew: 0.5}")
}

// MarshalJSON rounds each rate to an integer or, below 1000, to 4 significant digits.
// Measurements are no more precise, and further digits would fill maxFileSize.
func (t traffic) MarshalJSON() ([]byte, error) {
	numbers := make([]jsontext.Value, len(t.rates))
	for i, rate := range t.rates {
		numbers[i] = strconv.AppendFloat(nil, rate, 'g', 4, 64)
		if rate >= 1000 {
			numbers[i] = strconv.AppendFloat(nil, rate, 'f', 0, 64)
		}
	}
	return json.Marshal(numbers)
}
