// Package seeded makes rapid draw the same cases on every run of a test that
// imports it. RAPID_SEED and -rapid.seed still choose others.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // registers the flag
)

func init() {
	if os.Getenv("RAPID_SEED") == "" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			panic(err)
		}
	}
}
