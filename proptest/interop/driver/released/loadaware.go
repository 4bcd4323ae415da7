//go:build interop && !release_8271298

package main

import (
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

func init() {
	buildLoadAwareOptions = func() []kgo.Opt { return kfranz.Opts(strategies.LoadAware()) }
}
