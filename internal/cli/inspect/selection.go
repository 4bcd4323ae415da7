package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/assign/model"
)

// groupSelection is the set of groups that the arguments resolve to.
type groupSelection struct {
	names []string
	// isNamed is true for a group given by name rather than matched by a pattern.
	isNamed map[string]bool
	// isListing selects one row per group instead of their sum.
	isListing bool
	// listErr is set if ListGroups failed on some broker.
	listErr error
}

// MayList reports whether the report will be a Listing, unless every pattern is also the name
// of a group.
func (o Options) MayList() bool { return !o.Sum && o.needsListGroups() }

func (o Options) needsListGroups() bool {
	return len(o.Groups) == 0 || slices.ContainsFunc(o.Groups, isPattern)
}

func isPattern(argument string) bool { return strings.ContainsAny(argument, "*?") }

func (in *inspector) selectGroups(ctx context.Context) (groupSelection, error) {
	selection := groupSelection{isNamed: map[string]bool{}}
	var listedNames []string
	if in.needsListGroups() {
		groups, err := in.cluster.ListGroups(ctx)
		if len(groups) == 0 && err != nil {
			return selection, err
		}
		if len(groups) == 0 {
			return selection, errors.New("the cluster has no group that the principal may describe")
		}
		listedNames, selection.listErr = slices.Sorted(maps.Keys(groups)), err
	}
	if len(in.Groups) == 0 {
		selection.names, selection.isListing = listedNames, !in.Sum
	}
	for _, argument := range in.Groups {
		if _, exists := slices.BinarySearch(listedNames, argument); exists || !isPattern(argument) {
			selection.names, selection.isNamed[argument] = append(selection.names, argument), true
			continue
		}
		wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
		pattern, err := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(argument)) + "$")
		if err != nil {
			return selection, fmt.Errorf("pattern %q: %w", argument, err)
		}
		matches := slices.DeleteFunc(slices.Clone(listedNames), func(name string) bool { return !pattern.MatchString(name) })
		if len(matches) == 0 {
			return selection, errors.Join(fmt.Errorf("no group matches %q", argument), selection.listErr)
		}
		selection.names, selection.isListing = append(selection.names, matches...), !in.Sum
	}
	selection.names = model.NewSortedSet(selection.names)
	return selection, nil
}
