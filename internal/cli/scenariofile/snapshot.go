package scenariofile

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/printable"
)

// EncodeSnapshot encodes a scenario's topics and machines, one per line. It rejects a
// scenario that [Read] would reject.
func EncodeSnapshot(s sim.Scenario) ([]byte, error) {
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("the simulator could not run this snapshot: %w", err)
	}
	groups, racks := map[string]bool{}, map[string]bool{}
	topics, machines := make([]topic, len(s.Topics)), make([]machine, len(s.Machines))
	for i, t := range s.Topics {
		topics[i] = topic{Name: t.Name, Partitions: &t.Partitions, Racks: t.Racks, Traffic: traffic{rates: t.Traffic}}
		for _, rack := range t.Racks {
			racks[rack] = true
		}
	}
	for i, m := range s.Machines {
		machines[i].Name = m.Name
		for _, c := range m.Consumers {
			c.Owned = maps.Clone(c.Owned)
			maps.DeleteFunc(c.Owned, func(_ string, partitions []int32) bool { return len(partitions) == 0 })
			machines[i].Consumers = append(machines[i].Consumers, consumer(c))
			groups[c.Group], racks[c.Rack] = true, true
		}
	}
	delete(racks, "")

	var b bytes.Buffer
	fmt.Fprintf(&b, "{\n  \"version\": %d", Version)
	if err := errors.Join(
		writeList(&b, "groups", slices.Sorted(maps.Keys(groups))), writeList(&b, "racks", slices.Sorted(maps.Keys(racks))),
		writeList(&b, "topics", topics), writeList(&b, "machines", machines),
	); err != nil {
		return nil, err
	}
	data := printable.EscapeJSON(append(b.Bytes(), "\n}\n"...))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the snapshot would be larger than the limit of %d MiB", maxFileSize>>20)
	}
	return data, nil
}

func writeList[T string | topic | machine](b *bytes.Buffer, key string, items []T) (err error) {
	if len(items) == 0 {
		return nil
	}
	lines := make([][]byte, len(items))
	for i := range items {
		if lines[i], err = json.Marshal(items[i], json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true)); err != nil {
			return err
		}
	}
	fmt.Fprintf(b, ",\n  %q: [\n    %s\n  ]", key, bytes.Join(lines, []byte(",\n    ")))
	return nil
}
